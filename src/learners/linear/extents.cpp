#include "learners/linear/extents.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "linalg/samples.hpp"
#include "runtime/aligned.hpp"

namespace fitlet::linear {
namespace {

/// Enough for a feature's size and rough spread, and nothing beside a pass over the rows.
constexpr std::size_t rows_measured = 32;

struct Seen {
  double least = std::numeric_limits<double>::max();
  double most = std::numeric_limits<double>::lowest();

  void add(double value) {
    least = std::min(least, value);
    most = std::max(most, value);
  }
};

/// The greatest power of two that is not above `value`.
double power_below(double value) {
  constexpr std::uint64_t exponent_bits = 0x7FF0000000000000;
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) & exponent_bits);
}

}  // namespace

Matrix measure_extents(const Samples& x, std::span<const double> sample_weight,
                       const MatrixView& weights) {
  std::vector<std::size_t> rows;
  const std::size_t stride = runtime::divide_up(x.rows(), rows_measured);
  for (std::size_t row = 0; row < x.rows();) {
    const bool counts = sample_weight.empty() || sample_weight[row] > 0;
    if (counts) rows.push_back(row);
    row += counts ? stride : 1;
  }

  std::vector<std::size_t> features;
  const auto follow = [&](std::size_t j) {
    std::size_t k = 0;
    while (k < weights.columns() && weights(j, k) == 0) ++k;
    if (k < weights.columns()) features.push_back(j);
  };
  if (x.dense() != nullptr && !rows.empty()) {
    for (std::size_t j = 0; j < x.columns(); ++j) follow(j);
  } else if (!rows.empty()) {
    // A sparse feature that some row lacks lies around 0, which is what an export assumes anyway.
    // So only the features of one row need be followed.
    for (const std::int32_t j : linalg::sparse_row(*x.sparse(), rows.front()).indices) {
      follow(static_cast<std::size_t>(j));
    }
  }

  std::vector<Seen> seen(features.size());
  for (const std::size_t row : rows) {
    if (x.dense() != nullptr) {
      for (std::size_t k = 0; k < features.size(); ++k) seen[k].add((*x.dense())(row, features[k]));
      continue;
    }
    const auto [indices, values] = linalg::sparse_row(*x.sparse(), row);
    for (std::size_t k = 0, at = 0; k < features.size(); ++k) {
      const auto feature = static_cast<std::int32_t>(features[k]);
      while (at < indices.size() && indices[at] < feature) ++at;
      seen[k].add(at < indices.size() && indices[at] == feature ? values[at] : 0.0);
    }
  }

  Matrix extents(features.size(), 3);
  std::size_t count = 0;
  for (std::size_t k = 0; k < features.size(); ++k) {
    const double middle = (seen[k].least + seen[k].most) / 2;
    if (x.sparse() != nullptr && seen[k].least <= 0 && seen[k].most >= 0) continue;
    // Both are rounded, so that they give no row's value away.
    const double spread = power_below((seen[k].most - seen[k].least) / 2);
    extents(count, 0) = static_cast<double>(features[k]);
    extents(count, 1) = spread > 0 ? std::round(middle / spread) * spread : middle;
    extents(count++, 2) = spread;
  }
  extents.resize_rows(count);
  return extents;
}

}  // namespace fitlet::linear
