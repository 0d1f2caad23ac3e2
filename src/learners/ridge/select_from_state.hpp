#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "learners/ridge/engine.hpp"

namespace fitlet::ridge {

/// See OnlineRidge::select. With `indicators`, features are judged on the targets 2 y - 1.
[[nodiscard]] std::vector<std::size_t> select_from_state(const Estimate& estimate,
                                                         std::size_t count, bool indicators);

/// See OnlineRidge::narrowed. `estimate` is the engine's, with its covariance.
[[nodiscard]] Engine narrowed(const Engine& engine, const Estimate& estimate,
                              std::span<const std::size_t> features);

}  // namespace fitlet::ridge
