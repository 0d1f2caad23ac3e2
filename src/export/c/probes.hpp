#pragma once

#include <cstddef>

#include "fitlet/model.hpp"

// Rows like the training data, made from what a model remembers of it. They show whether a
// precision holds the model, and the first few become its test vectors.
namespace fitlet::c_export {

inline constexpr std::size_t probe_count = 48;
inline constexpr std::size_t test_vector_count = 6;

/// Scaled features: points between support vectors.
[[nodiscard]] Matrix probes_of(const SvmModel& model);
/// Scaled features: points around the means, as far out as the covariance suggests.
[[nodiscard]] Matrix probes_of(const RidgeState& state);

/// Moves scaled features from around 0 to around the columns' means, where the model has those.
/// Random features hide the means from the learner.
void move_to_means(const Model& model, Matrix& features);

/// The inputs that come nearest to these scaled features.
[[nodiscard]] Matrix as_inputs(const Model& model, const Matrix& features);

}  // namespace fitlet::c_export
