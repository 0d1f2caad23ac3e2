#pragma once

#include "learners/ridge/engine.hpp"

namespace fitlet::ridge {

/// See OnlineRidge::unlearn.
void unlearn(Engine& engine, const Batch& batch);

}  // namespace fitlet::ridge
