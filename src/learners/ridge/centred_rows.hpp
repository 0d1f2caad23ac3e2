#pragma once

#include <cstddef>
#include <vector>

#include "learners/ridge/batch.hpp"
#include "linalg/product.hpp"

namespace fitlet::ridge {

/// Null unless the rows are sparse enough for that to be faster than dense products.
[[nodiscard]] const SparseView* sparse_enough(const FeatureRows& x);

/// A whole batch, less its weighted means if there is an intercept, each row times the root of its
/// weight: Z and T in the problem min |T - Z W|^2 + alpha |W|^2. Sparse rows stay sparse.
class CentredRows {
 public:
  CentredRows(const Batch& batch, bool centre, const runtime::Context& context);

  /// The lower triangle of Z Z' + lift() q q', for the unit vector q = null_direction().
  ///
  /// Centring makes q a null vector of Z Z'. T has no part along it, so lifting that eigenvalue
  /// changes no solution, and keeps a small alpha from making the matrix nearly singular.
  [[nodiscard]] linalg::PaddedMatrix kernel() const;
  [[nodiscard]] double lift() const { return lift_; }
  [[nodiscard]] const std::vector<double>& null_direction() const { return null_direction_; }
  /// The size of the terms that made kernel()'s diagonal, which its rounding errors scale with.
  [[nodiscard]] double magnitude(std::size_t row) const {
    return magnitudes_[row] + lift_ * null_direction_[row] * null_direction_[row];
  }

  /// W += A Z and R -= W Z', where A and R have a row for each output, as W has.
  void add_combination(const linalg::PaddedMatrix& a, linalg::PaddedMatrix& w) const;
  void subtract_fitted(const linalg::PaddedMatrix& w, linalg::PaddedMatrix& r) const;

  /// The rows as they were given, or null if they are dense or have been made so.
  [[nodiscard]] const SparseView* sparse() const { return sparse_; }
  /// The root of each row's weight.
  [[nodiscard]] const std::vector<double>& roots() const { return roots_; }

  /// T', a row for each output.
  [[nodiscard]] const linalg::PaddedMatrix& targets() const { return targets_; }
  [[nodiscard]] const runtime::Context& context() const { return context_; }
  [[nodiscard]] double weight_sum() const { return weight_sum_; }
  /// Features, then outputs; the mean is the sum of the two.
  [[nodiscard]] const std::vector<double>& mean_high() const { return mean_high_; }
  [[nodiscard]] const std::vector<double>& mean_low() const { return mean_low_; }

 private:
  void centre_and_scale(const linalg::Block& rows, std::size_t first_mean, bool centre);
  [[nodiscard]] linalg::PaddedMatrix sparse_kernel() const;

  const SparseView* sparse_;
  runtime::Context context_;
  std::vector<double> roots_;
  double weight_sum_ = 0.0;
  std::vector<double> mean_high_;
  std::vector<double> mean_low_;
  linalg::PaddedMatrix dense_;
  linalg::PaddedMatrix targets_;
  std::vector<double> magnitudes_;
  std::vector<double> null_direction_;
  double lift_ = 0.0;
  mutable std::vector<std::vector<double>> partial_sums_;
};

}  // namespace fitlet::ridge
