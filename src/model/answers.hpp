#pragma once

#include "fitlet/answers.hpp"
#include "fitlet/model.hpp"

namespace fitlet::model {

[[nodiscard]] std::vector<double> classes_of(const Learner& learner);
[[nodiscard]] bool gives_probabilities(const Learner& learner);

/// Model::answer(), for rows that are already transformed.
[[nodiscard]] Answers answer(const Learner& learner, const Samples& x, Asked asked);

/// Gives a missing cell its group's mean, if there is one: a model without an intercept keeps none.
void fill_gap(const GroupedRidge& learner, const GroupKey& key, std::size_t feature, double& cell);

}  // namespace fitlet::model
