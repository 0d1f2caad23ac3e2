#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "learners/compact/rounding.hpp"
#include "learners/compact/training_set.hpp"

namespace fitlet::compact {

/// A run of minibatch steps.
struct Schedule {
  /// It draws from so many of the set's first panels, until it has seen `panels_to_see`.
  std::size_t panels = 0;
  std::size_t panels_to_see = 0;
  /// The part of the whole training that this run is. Over the whole, the learning rate falls to 0.
  double from = 0;
  double to = 1;

  /// Each row is moved at random, by about this times its clearance. That widens the margins
  /// where there is room, and leaves the rows near a boundary where they are.
  double noise = 0;
  std::span<const float> clearances{};
  /// Keeps the kernels broad: they sharpen only slowly, and the metric and the centres decay.
  bool broad = false;
  /// The share of the centres that each step leaves out.
  double dropout = 0;
  /// If given, the network ends on the grids of a model in integers of this shape.
  std::optional<CompactShape> rounded{};
};

/// Trains the network. Returns its grids, if the schedule rounds it. Throws Cancelled.
std::optional<Rounding> descend(Network& network, const TrainingSet& set, const Schedule& schedule,
                                const CompactOptions& options, const runtime::Context& context);

}  // namespace fitlet::compact
