#pragma once

#include "learners/ridge/learner.hpp"

namespace fitlet::ridge {

/// See OnlineRidge::merge.
void merge(Learner& learner, const Learner& other);

/// See OnlineRidge::rearranged.
[[nodiscard]] Learner rearranged(const Learner& learner, std::size_t features,
                                 std::span<const std::size_t> places);

/// See OnlineRidge::unlearn.
void unlearn(Learner& learner, const Batch& batch);

}  // namespace fitlet::ridge
