#pragma once

#include <cstddef>

#include "ridge/centred_rows.hpp"
#include "ridge/learner.hpp"

namespace fitlet::ridge {

/// Up to this many features, a wide fit keeps its rows, so that it can go on online.
inline constexpr std::size_t most_features_to_keep_rows = 8192;

/// Whether a fit of this batch should solve for one number a row, not one a feature.
[[nodiscard]] bool is_wide(const Inputs& x, const RidgeOptions& options);

/// Fits a blank learner by W = Z'(Z Z' + alpha I)^-1 T, the paper's equation 4. Returns false,
/// having changed nothing, if that would lose the answer and the covariance form can take over.
[[nodiscard]] bool fit_dual(Learner& learner, const Batch& batch);

/// The same, from what a search has already made of the batch. `kernel` may be empty.
[[nodiscard]] bool fit_dual(Learner& learner, const Batch& batch, const CentredRows& rows,
                            PaddedMatrix kernel);

}  // namespace fitlet::ridge
