#pragma once

// A trial repeats a step from a state with other rounding errors. Where the two results differ,
// rounding has decided them.

#include <random>

#include "learners/ridge/estimate.hpp"
#include "learners/ridge/removal_guard.hpp"

namespace fitlet::ridge {

/// A sum of squares that falls to this fraction of its peak is all rounding. With less, the
/// rounding of a long stream would hide that it is gone; with more, real values would be wiped.
inline constexpr double emptied_fraction = 1e-12;

/// Changes each number of the state by about the rounding error that it already has.
/// The guard must have noted its peaks.
void perturb(Estimate& estimate, const RemovalGuard& guard, std::minstd_rand& random);

/// How far two results' predictions differ, on rows like those of `before`, relative to their size.
[[nodiscard]] double difference(const Estimate& before, const Estimate& after,
                                const Estimate& trial);

}  // namespace fitlet::ridge
