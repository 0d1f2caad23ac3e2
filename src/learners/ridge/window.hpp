#pragma once

#include "learners/ridge/learner.hpp"

namespace fitlet::ridge {

// A row enters the window by an update and leaves it by a downdate. The model is refitted from the
// stored rows once per window's length, and at once if a downdate has cost accuracy.

/// Returns false, having changed nothing, if a value is invalid.
bool slide_window(Learner& learner, const double* x, const double* y, double weight,
                  double* predicted);

void slide_window(Learner& learner, const Batch& batch, Matrix* predictions);

}  // namespace fitlet::ridge
