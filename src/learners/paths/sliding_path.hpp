#pragma once

#include <cstddef>
#include <vector>

#include "fitlet/path.hpp"
#include "learners/paths/path_rows.hpp"

namespace fitlet::paths {

/// A solve takes O(n^3) time and the model's updates O(n^2). They meet at about this many features.
inline constexpr std::size_t most_sliding_features = 32;

/// Whether slide() applies, and is quicker than an update and a downdate for each row.
[[nodiscard]] bool sliding_pays(const ridge::Engine& model, const PathRows& rows);

/// Solves the window after each row afresh from its sums, which gives that row's weights and
/// intercepts and the next row's predictions. It leaves the model as it is.
///
/// Returns, in order, the rows for which that may not be accurate.
[[nodiscard]] std::vector<std::size_t> slide(const ridge::Engine& model, const PathRows& rows,
                                             RidgePath& path);

}  // namespace fitlet::paths
