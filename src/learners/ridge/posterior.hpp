#pragma once

#include <cstddef>
#include <cstdint>
#include <random>
#include <string_view>
#include <vector>

#include "fitlet/ridge.hpp"
#include "learners/ridge/ridge_arrays.hpp"

namespace fitlet::ridge {

struct Estimate;

/// Where a column starts in a packed U, which is stored above its diagonal, column by column.
constexpr std::size_t packed_start(std::size_t column) { return column * (column - 1) / 2; }

/// What a ridge model knows of one output's weights. It views numbers that are kept elsewhere.
///
/// The weights have the covariance noise^2 q C, for C = U D U' and the q of variance_ratio().
struct Posterior {
  /// The methods that take x need valid values.
  [[nodiscard]] double predict(const double* x) const;
  [[nodiscard]] double intercept() const;
  [[nodiscard]] double leverage(const double* x) const;

  [[nodiscard]] double variance_ratio() const;
  /// The rows' weight, less what the fit has used up. All outputs have the same.
  [[nodiscard]] double degrees_of_freedom() const;
  [[nodiscard]] double noise_std(double freedom) const;
  [[nodiscard]] double noise_std() const { return noise_std(degrees_of_freedom()); }
  /// The standard deviation of a new target of this leverage, over that of the noise.
  [[nodiscard]] double std_ratio(double leverage) const;
  [[nodiscard]] double predict_std(const double* x) const {
    return noise_std() * std_ratio(leverage(x));
  }

  // These write n values, or n by n, for a given noise.
  void coef_std(double noise, double* errors) const;
  void covariance(double noise, double* matrix) const;
  /// Writes a draw of the weights to each row of `draws`, from column `first` on.
  void draw(double noise, std::mt19937_64& random, Matrix& draws, std::size_t first) const;

  const RidgeOptions* options;
  std::size_t features;
  double rows_seen;
  double weight_sum;
  OutputState output;
  const double* weights;
  const double* mean_high;
  const double* mean_low;
  const double* upper;
  const double* diagonal;
  /// Null if each is alpha.
  const double* penalty;

 private:
  [[nodiscard]] double penalty_of(std::size_t j) const {
    return penalty != nullptr ? penalty[j] : options->alpha;
  }
};

/// A copy of a model's factors, in the form that a Posterior views. The model must outlive it.
class PackedPosterior {
 public:
  explicit PackedPosterior(const OnlineRidge& model);
  /// The estimate needs its covariance, unless it has learned nothing.
  explicit PackedPosterior(const Estimate& estimate);

  [[nodiscard]] Posterior of(std::size_t output) const;
  /// That of each output.
  [[nodiscard]] std::vector<double> noise_std() const;

 private:
  void pack(const Estimate& factored);

  const Estimate& estimate_;
  /// D, then U.
  std::vector<double> factors_;
};

/// Throws InvalidInput unless a noise that the user gives is finite, and 0 or more.
void require_valid_noise(double noise_std);

/// Matrix::unset(), but it throws InvalidInput if that much memory cannot be had.
[[nodiscard]] Matrix matrix_for(std::string_view what, std::size_t rows, std::size_t columns);

}  // namespace fitlet::ridge
