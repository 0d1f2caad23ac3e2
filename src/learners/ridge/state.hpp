#pragma once

#include "learners/ridge/engine.hpp"

namespace fitlet::ridge {

/// With `covariance`, the state has U and D even after a wide fit.
[[nodiscard]] RidgeState state_of(const Engine& engine, bool covariance);

/// Throws InvalidInput if the arrays do not fit together.
[[nodiscard]] Engine engine_from(const RidgeState& state);

}  // namespace fitlet::ridge
