#pragma once

#include <cstddef>
#include <vector>

#include "fitlet/model.hpp"

// Made-up rows that lie where the training data did. They show whether a precision holds the model,
// and the first few become its test vectors. None is a training row or a support vector.
namespace fitlet::c_export {

inline constexpr std::size_t probe_count = 48;
inline constexpr std::size_t test_vector_count = 6;

/// Roughly where each scaled feature lies. The spread is a power of two and the centre a multiple
/// of it, so that neither gives a row away, however few they were measured on.
struct Extent {
  Extent(std::vector<double> means, std::vector<double> deviations);

  std::vector<double> centre;
  std::vector<double> spread;
};

/// That of the support vectors.
[[nodiscard]] Extent extent_of(const SvmModel& model);
/// That of the values which the weights apply to, as the means and the covariance suggest.
[[nodiscard]] Extent extent_of(const RidgeState& state);

/// Scaled features all over the extent, for a linear model.
[[nodiscard]] Matrix probes_within(const Extent& extent);
/// Scaled features near support vectors, where the kernel is not yet 0. It is for a header that
/// holds those vectors anyway.
[[nodiscard]] Matrix probes_near_vectors(const SvmModel& model);
/// Scaled features for a model with random features, which keeps no means of its inputs: some
/// around 0, and some as far out as its largest input.
[[nodiscard]] Matrix probes_for_random_features(const RidgeState& state);

/// Moves scaled features from around 0 to around the columns' means, where the model has those.
/// Random features hide the means from the learner.
void move_to_means(const Model& model, Matrix& features);

/// The inputs that come nearest to these scaled features. A row of categories alone could be a
/// training row by chance, so one of them is made unknown.
[[nodiscard]] Matrix as_inputs(const Model& model, const Matrix& features);

}  // namespace fitlet::c_export
