#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "learners/grouped/record.hpp"
#include "learners/grouped/records.hpp"
#include "learners/grouped/runs.hpp"

namespace fitlet::grouped {

/// The most features for which groups share a vector. A wider model fills vectors by itself, and
/// eight of them would not fit in the first-level cache.
inline constexpr std::size_t most_lane_features = 32;

/// Learns the runs, which have valid values, with a group in each SIMD lane. Returns those that it
/// has left unlearned, because they have a row that needs the care that only OnlineRidge gives.
[[nodiscard]] std::vector<Run> learn_in_lanes(Records& records, const Layout& layout,
                                              const RidgeOptions& options, const Block& block,
                                              std::span<const Run> runs);

}  // namespace fitlet::grouped
