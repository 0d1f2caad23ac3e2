#pragma once

#include "learners/ridge/learner.hpp"

namespace fitlet::ridge {

/// With `covariance`, the state has U and D even after a wide fit.
[[nodiscard]] RidgeState state_of(const Learner& learner, bool covariance);

/// Throws InvalidInput if the arrays do not fit together.
[[nodiscard]] Learner learner_from(const RidgeState& state);

}  // namespace fitlet::ridge
