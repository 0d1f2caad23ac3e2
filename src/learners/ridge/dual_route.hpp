#pragma once

#include <cstddef>

#include "learners/ridge/centred_rows.hpp"
#include "learners/ridge/learner.hpp"

namespace fitlet::ridge {

/// Whether it is cheaper to solve for one number a row than for one a feature.
[[nodiscard]] bool is_wide(const Inputs& x);

/// Fits a blank learner without a covariance: wide rows by W = Z'(Z Z' + alpha I)^-1 T, the paper's
/// equation 4, and sparse ones by conjugate gradients. Returns false, having changed nothing, if
/// that would not pay or would lose the answer, and the covariance form can take over.
[[nodiscard]] bool fit_dual(Learner& learner, const Batch& batch);

/// One attempt at that, from `rows`, which give the batch's model. `kernel` may be empty.
[[nodiscard]] bool fit_dual(Learner& learner, const Batch& batch, const CentredRows& rows,
                            PaddedMatrix kernel);

}  // namespace fitlet::ridge
