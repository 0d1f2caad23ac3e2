#pragma once

#include <cstddef>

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

}  // namespace fitlet::learners
