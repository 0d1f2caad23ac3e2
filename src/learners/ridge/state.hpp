#pragma once

#include "learners/ridge/learner.hpp"

namespace fitlet::ridge {

[[nodiscard]] RidgeState state_of(const Learner& learner);

/// Throws InvalidInput if the arrays do not fit together.
[[nodiscard]] Learner learner_from(const RidgeState& state);

}  // namespace fitlet::ridge
