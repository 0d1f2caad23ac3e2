#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

namespace fitlet {

/// Weighted sums over some encoded rows. Rows of weight 0 take no part.
struct RowSums {
  std::uint64_t rows = 0;
  double weight = 0.0;
  /// For each feature: the sum of its cells that were present, and the weight of those that were
  /// missing. Neither depends on a fill.
  std::vector<double> present{};
  std::vector<double> missing{};
  /// For each output, or for each of Schema::labels if the task is to classify.
  std::vector<double> targets{};
};

/// The rows in which one feature was missing.
struct GapSums {
  std::size_t feature = 0;
  /// What the learner has for those cells.
  double fill = 0.0;
  RowSums sums{};
  /// False while the rows are all equal, and their mean is therefore one of them.
  bool varied = true;
};

/// Missing cells of one feature whose sums are given up, so that they keep their fill for good.
struct PinnedGaps {
  std::size_t feature = 0;
  /// The weighted mean of what the learner has for them.
  double fill = 0.0;
  double weight = 0.0;
  /// Whether they all have that value.
  bool one_fill = true;
};

/// What a ridge model knows of its table beyond the learner's state. With it, missing cells that
/// were learned long ago can take another fill, as they must when rows are added, merged or taken
/// out and the column's mean moves. The functions of online_model.hpp keep it.
///
/// A file or pickle gets only the sums that tell of no single row. The other gaps are pinned there.
struct Ledger {
  /// The learner's rows_seen(), unless rows have bypassed the ledger, which makes it void.
  std::uint64_t rows_seen = 0;
  /// False for random features and class weights, which these sums cannot refill. `gaps` then has
  /// only counts and weights.
  bool refillable = true;
  /// False if the model has learned rows that no ledger saw. Their gaps count as values.
  bool complete = true;
  /// The largest weight of a row, rounded up to three bits so that it tells little of that row.
  double heaviest = 0.0;
  /// Needed where the learner's means are not at hand: without an intercept, on random features,
  /// with class weights, and in a Preparation.
  std::optional<RowSums> all_rows{};
  /// In the order of their features.
  std::vector<GapSums> gaps{};
  std::vector<PinnedGaps> pinned{};
};

}  // namespace fitlet
