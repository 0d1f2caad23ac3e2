#pragma once

#include "learners/ridge/engine.hpp"

namespace fitlet::ridge {

/// Throws InvalidInput if their sizes or options keep the two from being merged.
void require_compatible(const Engine& a, const Engine& b);

/// See OnlineRidge::merge. The two must be compatible.
void merge(Engine& engine, const Engine& other);

/// See OnlineRidge::rearranged.
[[nodiscard]] Engine rearranged(const Engine& engine, std::size_t features,
                                std::span<const std::size_t> places);

/// See OnlineRidge::without_features.
[[nodiscard]] Engine without_features(const Engine& engine, std::span<const std::size_t> dropped);

}  // namespace fitlet::ridge
