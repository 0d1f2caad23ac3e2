#pragma once

#include <cstddef>

#include "learners/ridge/estimate.hpp"

namespace fitlet::ridge {

/// See OnlineRidge::select. With `indicators`, features are judged on the targets 2 y - 1.
[[nodiscard]] RidgeSelection select_from_state(const Estimate& estimate, std::size_t count,
                                               bool indicators);

}  // namespace fitlet::ridge
