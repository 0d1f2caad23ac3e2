#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "fitlet/compact.hpp"

// A compact machine on more rows than one place holds. The rows are dealt into parts, each a fair
// sample of the whole. The fit settles the model's form on one of them, and then goes through
// rounds, in which one or several parts train it further. The parts keep no state.

namespace fitlet {

/// The most rows that a part should have. With more, a part takes hundreds of megabytes; with
/// fewer, the first one settles on too small a model.
constexpr std::size_t compact_part_rows(std::size_t values_per_row) {
  return std::clamp<std::size_t>((std::size_t{1} << 26U) / values_per_row, 1 << 10, 1 << 18);
}
/// The passes over all parts. One leaves the error visibly higher, and more gain little.
inline constexpr std::size_t compact_passes = 3;
/// The rows of each class to add to the first part, which could otherwise lack a rare one.
inline constexpr std::size_t compact_examples_per_class = 32;

struct CompactRound {
  /// In real numbers, also if the result is to be in integers.
  CompactModel start;
  /// A regression's: what training takes as the targets' unit.
  double target_spread = 1.0;
  /// It counts from 0 to below `rounds`, and the learning rate falls as it does.
  std::size_t number = 0;
  std::size_t rounds = 1;
};

/// The round's model after one pass over these rows. Throws InvalidInput and Cancelled.
[[nodiscard]] CompactModel train_compact_part(const CompactRound& round, const Samples& x,
                                              std::span<const double> y,
                                              const CompactOptions& options,
                                              std::span<const double> sample_weight = {});

struct CompactParts {
  /// The labels of all parts, in increasing order; none for a regression.
  std::vector<double> classes;
  /// Enough for compact_passes.
  std::size_t rounds = 0;
  /// The results of train_compact_part() on one or more parts. The fit goes on from their mean.
  std::function<std::vector<CompactModel>(const CompactRound&)> train;
};

/// fit_compact() for all the parts, of which these rows are one.
[[nodiscard]] CompactModel fit_compact_in_parts(const CompactParts& parts, const Samples& x,
                                                std::span<const double> y,
                                                const CompactOptions& options,
                                                std::span<const double> sample_weight = {});

}  // namespace fitlet
