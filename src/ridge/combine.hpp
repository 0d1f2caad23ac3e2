#pragma once

#include "ridge/learner.hpp"

namespace fitlet::ridge {

/// See OnlineRidge::merge.
void merge(Learner& learner, const Learner& other);

/// See OnlineRidge::unlearn.
void unlearn(Learner& learner, const Batch& batch);

}  // namespace fitlet::ridge
