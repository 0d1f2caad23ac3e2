#pragma once

#include <cstddef>
#include <span>

#include "fitlet/ridge.hpp"

namespace fitlet::ridge {

/// The state on `features` features, with feature j at places[j], which increase, and the others 0
/// in every row so far. Unlike OnlineRidge::rearranged it takes forgetting and windows, and O(n^2)
/// time. The state must have no random features.
[[nodiscard]] RidgeState widened(RidgeState state, std::size_t features,
                                 std::span<const std::size_t> places);

}  // namespace fitlet::ridge
