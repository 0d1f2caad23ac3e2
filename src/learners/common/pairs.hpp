#pragma once

#include <cstddef>
#include <span>
#include <vector>

namespace fitlet::learners {

// The layout of one-against-one, as SvmModel describes it.

constexpr std::size_t pair_count(std::size_t classes) { return classes * (classes - 1) / 2; }

/// The decision function of two different classes, given in either order.
constexpr std::size_t pair_index(std::size_t a, std::size_t b, std::size_t classes) {
  if (a > b) return pair_index(b, a, classes);
  return a * (2 * classes - a - 1) / 2 + (b - a - 1);
}

/// The row of `dual_coef` that class `own` uses against class `other`, and back.
constexpr std::size_t coef_row(std::size_t own, std::size_t other) {
  return other < own ? other : other - 1;
}
constexpr std::size_t opponent(std::size_t own, std::size_t row) {
  return row < own ? row : row + 1;
}

/// Turns one row's decision values into a score for each class, as scikit-learn does: the class's
/// votes, plus the sum s of its decision values as s / (3 (|s| + 1)), which only settles ties.
void one_against_rest(std::span<const double> decisions, std::span<double> scores,
                      std::vector<double>& scratch);

}  // namespace fitlet::learners
