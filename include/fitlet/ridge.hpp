#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "fitlet/matrix.hpp"

namespace fitlet {

struct RidgeOptions {
  /// Penalty on the weights, from 1e-100 to 1e100. Raise it when features are nearly collinear.
  double alpha = 1.0;

  /// Learn an intercept, which is not penalised.
  bool fit_intercept = true;

  /// Most threads to use; 0 means every core that the process may use, as far as they help.
  int n_jobs = 0;
};

/// Everything that an OnlineRidge has learned, as plain arrays for storage.
struct RidgeState {
  RidgeOptions options;
  std::uint64_t rows_seen = 0;
  Matrix coef;                   ///< Outputs by features.
  Matrix means;                  ///< Two rows, whose sum is the features' then the outputs' means.
  std::vector<double> upper;     ///< U above its diagonal, column by column.
  std::vector<double> diagonal;  ///< D.
};

/// Ridge regression, learned one row or one block at a time.
///
/// After any sequence of calls, W and c minimise, up to rounding,
///
///     sum_i |y_i - c - W' x_i|^2  +  alpha |W|^2
///
/// over the rows learned. For n features and l outputs a row takes O(n^2 + nl) time to learn and
/// O(nl) to predict, and memory is O(n^2 + nl) however many rows there are.
///
/// A wrong size, or a value that is NaN or beyond +-1e100, throws InvalidInput and leaves the
/// model unchanged. Const methods may run concurrently.
///
/// Reference: Pahikkala et al., "A Parallel Online Regularized Least-Squares Machine Learning
/// Algorithm for Future Multi-Core Processors".
class OnlineRidge {
 public:
  OnlineRidge(std::size_t features, std::size_t outputs, const RidgeOptions& options = {});
  /// Throws InvalidInput if the arrays do not fit together.
  explicit OnlineRidge(const RidgeState& state);
  OnlineRidge(const OnlineRidge& other);
  OnlineRidge(OnlineRidge&& other) noexcept;
  OnlineRidge& operator=(OnlineRidge other) noexcept;
  ~OnlineRidge();

  /// Learns one row, without allocating.
  void learn_one(std::span<const double> x, std::span<const double> y);

  /// Writes c + W' x to `y`, without allocating.
  void predict_one(std::span<const double> x, std::span<double> y) const;

  /// Learns a block of rows by the fastest route that keeps the answer.
  void partial_fit(const MatrixView& x, const MatrixView& y);

  /// Forgets everything, then learns the block.
  void fit(const MatrixView& x, const MatrixView& y);

  /// Learns the block, and returns what was predicted for each row just before it was learned.
  Matrix prequential(const MatrixView& x, const MatrixView& y);

  [[nodiscard]] Matrix predict(const MatrixView& x) const;

  /// Adds an output at `position`, as if its target had been 0 in every row so far.
  void insert_output(std::size_t position);

  [[nodiscard]] std::size_t features() const;
  [[nodiscard]] std::size_t outputs() const;
  [[nodiscard]] std::uint64_t rows_seen() const;
  [[nodiscard]] const RidgeOptions& options() const;
  void set_n_jobs(int n_jobs);

  /// W', outputs by features.
  [[nodiscard]] Matrix coef() const;
  [[nodiscard]] std::vector<double> intercept() const;
  [[nodiscard]] RidgeState state() const;

 private:
  struct Impl;
  std::unique_ptr<Impl> impl_;
};

}  // namespace fitlet
