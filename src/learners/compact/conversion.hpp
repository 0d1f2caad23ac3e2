#pragma once

#include "fitlet/compact.hpp"
#include "learners/compact/training_set.hpp"

// Between a network, which is in the units of training, and a model, which is in the user's.
namespace fitlet::compact {

/// Without tables or probabilities.
[[nodiscard]] CompactModel to_model(const Network& network, const TrainingSet& set);

/// The network that gives (score - offset) / spread, for features that were standardised with the
/// model's offsets and these multipliers. With a projection, they are the model's too.
[[nodiscard]] Network to_network(const CompactModel& model, std::span<const double> multipliers,
                                 double offset, double spread);

}  // namespace fitlet::compact
