#pragma once

#include "learners/ridge/learner.hpp"

namespace fitlet::ridge {

/// Throws InvalidInput if their sizes or options keep the two from being merged.
void require_compatible(const Learner& a, const Learner& b);

/// See OnlineRidge::merge. The two must be compatible.
void merge(Learner& learner, const Learner& other);

/// See OnlineRidge::rearranged.
[[nodiscard]] Learner rearranged(const Learner& learner, std::size_t features,
                                 std::span<const std::size_t> places);

/// See OnlineRidge::without_features.
[[nodiscard]] Learner without_features(const Learner& learner,
                                       std::span<const std::size_t> dropped);

}  // namespace fitlet::ridge
