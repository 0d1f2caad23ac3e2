#pragma once

#include <cstddef>

#include "learners/ridge/centred_rows.hpp"
#include "learners/ridge/engine.hpp"

namespace fitlet::ridge {

/// Whether it is cheaper to solve for one number a row than for one a feature.
[[nodiscard]] bool is_wide(const FeatureRows& x);

/// Fits a blank engine without a covariance: wide rows by W = Z'(Z Z' + alpha I)^-1 T, which is
/// equation 4 of Pahikkala et al. (see fitlet/ridge.hpp), and sparse ones by conjugate gradients.
/// Returns false, having changed nothing, if that would not pay or would lose the answer, and the
/// covariance form can take over.
[[nodiscard]] bool fit_dual(Engine& engine, const Batch& batch);

/// One attempt at that, from `rows`, which give the batch's model. `kernel` may be empty.
[[nodiscard]] bool fit_dual(Engine& engine, const Batch& batch, const CentredRows& rows,
                            PaddedMatrix kernel);

}  // namespace fitlet::ridge
