#pragma once

#include "learners/ridge/learner.hpp"

namespace fitlet::ridge {

/// See OnlineRidge::unlearn.
void unlearn(Learner& learner, const Batch& batch);

}  // namespace fitlet::ridge
