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
};

/// What a ridge model knows of its table beyond the learner's state. With it, missing cells that
/// were learned long ago can take another fill, as they must when rows are added, merged or taken
/// out and the column's mean moves. The functions of online_model.hpp keep it.
struct Ledger {
  /// The learner's rows_seen(), unless rows have bypassed the ledger, which makes it void.
  std::uint64_t rows_seen = 0;
  /// False for random features, which no sums can refill. `gaps` then has only counts and weights.
  bool refillable = true;
  /// Only if the learner has no means of the features: without an intercept, or on random features.
  std::optional<RowSums> all_rows{};
  /// In the order of their features.
  std::vector<GapSums> gaps{};
};

}  // namespace fitlet
