#pragma once

#include <cstdint>
#include <vector>

#include "learners/compact/training_set.hpp"

// What is measured on the rows before the descent.
namespace fitlet::compact {

/// A network whose centres are rows from the first `panels`, of each class in turn. A projection to
/// fewer dimensions starts as the rows' principal subspace.
[[nodiscard]] Network start_network(const TrainingSet& set, std::size_t panels, const Shape& shape,
                                    const Gamma& gamma, std::uint64_t seed);

/// Sharpens the kernels until each falls to a half at a typical centre's nearest neighbour. Broad
/// kernels cannot find a fine pattern in few dimensions, as their gradients average out over it.
void narrow_to_spacing(Network& network);

/// For each place of a classifier's rows, about how far the nearest row of another class is, to
/// the power 1.5. The plain distance would move the rows in crowded places too far, and its square
/// too little.
[[nodiscard]] std::vector<float> clearances(const TrainingSet& set,
                                            const runtime::Context& context);

}  // namespace fitlet::compact
