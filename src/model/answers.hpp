#pragma once

#include "fitlet/answers.hpp"
#include "fitlet/model.hpp"

namespace fitlet::model {

[[nodiscard]] std::vector<double> classes_of(const Learner& learner);
[[nodiscard]] bool gives_probabilities(const Learner& learner);

/// Model::answer(), for rows that are already transformed.
[[nodiscard]] Answers answer(const Learner& learner, const Samples& x, Asked asked);

}  // namespace fitlet::model
