#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "fitlet/samples.hpp"
#include "linalg/samples.hpp"
#include "linalg/select_rows.hpp"
#include "runtime/context.hpp"

namespace fitlet::compact {

using linalg::RowIndex;

/// Calls visit(column, value) for each value of a row that is not 0.
template <class Visit>
void for_each_entry(const Samples& x, std::size_t row, const Visit& visit) {
  if (x.sparse()) {
    const auto [indices, values] = linalg::sparse_row(*x.sparse(), row);
    for (std::size_t at = 0; at < values.size(); ++at) {
      if (values[at] != 0) visit(static_cast<std::size_t>(indices[at]), values[at]);
    }
    return;
  }
  const MatrixView dense = *x.dense();
  dense.visit_row(row, [&](const auto* value) {
    for (std::size_t j = 0; j < dense.columns(); ++j, value += dense.column_stride()) {
      if (*value != 0) visit(j, static_cast<double>(*value));
    }
  });
}

/// Maps each feature to (x - offset) multiplier.
struct Standardiser {
  std::vector<double> offsets;
  /// 0 for a constant feature.
  std::vector<double> multipliers;

  // The rest is known only to measure_features(), and describes the standardised features.

  /// Each one's standard deviation. Their squares sum to 1.
  std::vector<float> spreads{};
  /// No value but a wild one is farther from 0.
  double reach = 0;
  /// Whether there are many features on one scale, such as pixels, which share a multiplier.
  bool shared = false;

  /// Writes up to panel_rows valid rows to a panel.
  void load(const Samples& x, std::span<const RowIndex> rows, float* panel) const;
};

/// Centres the features, and scales them alike, by the first of `rows`. Wild cells play no part.
[[nodiscard]] Standardiser measure_features(const Samples& x, std::span<const RowIndex> rows,
                                            const runtime::Context& context);

}  // namespace fitlet::compact
