#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "fitlet/matrix.hpp"
#include "fitlet/ridge.hpp"
#include "fitlet/sparse.hpp"

namespace fitlet::testing {

struct Problem {
  Matrix x;
  Matrix y;
  /// Empty for ones.
  std::vector<double> weights;

  [[nodiscard]] std::size_t rows() const { return x.rows(); }
  [[nodiscard]] Problem slice(std::size_t first, std::size_t count) const;
  [[nodiscard]] Problem with_columns(std::span<const std::size_t> columns) const;
};

/// Noisy linear targets of normal features whose means are not zero.
Problem linear_problem(std::size_t rows, std::size_t features, std::size_t outputs, unsigned seed);

/// Gives the rows weights from 0 to 2, some of them exactly 0.
Problem weighted(Problem problem);

/// Zeros all but about one value in `one_in`, and returns the same rows as a sparse matrix.
SparseMatrix thin_out(Matrix& x, unsigned one_in);

struct Solution {
  Matrix coef;
  std::vector<double> intercept;
  double objective = 0.0;
};

/// The batch minimiser, by Householder QR of the centred rows stacked on the penalty.
/// An empty `penalty` is alpha for every feature.
Solution ridge_by_qr(const Problem& problem, const RidgeOptions& options,
                     std::vector<double> penalty = {});

/// The largest difference, over the largest expected magnitude.
double relative_error(std::span<const double> found, std::span<const double> expected);
double relative_error(const OnlineRidge& model, const Solution& expected);

/// The ways in, which must all give the same model.
enum class Way { one_row, prequential, chunks, fit };
inline constexpr Way every_way[] = {Way::one_row, Way::prequential, Way::chunks, Way::fit};
OnlineRidge learn(const Problem& problem, const RidgeOptions& options, Way way);

}  // namespace fitlet::testing
