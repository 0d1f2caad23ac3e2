#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <vector>

#include "fitlet/model.hpp"
#include "fitlet/rows.hpp"
#include "model/gap_sums.hpp"
#include "model/row_sums.hpp"

// Keeps a Model's Ledger in step with its learner.
namespace fitlet::pipeline {

using model::dropped;
using model::sums_of_all_rows;

/// Whether the schema has a value for a missing number, so that its rows may have had gaps.
[[nodiscard]] bool has_fills(const Schema& schema);

/// That of no rows. Models with forgetting or a window have none, as they cannot unlearn or merge.
[[nodiscard]] std::optional<Ledger> blank_ledger(const Model& model);

/// The model's ledger if it covers all the learner's rows, and otherwise an empty one if the
/// learner's means can stand in for it. That is complete if the model can have had no gaps.
[[nodiscard]] std::optional<Ledger> true_ledger(const Model& model);

/// Neighbouring rows of a block.
struct RowRun {
  explicit RowRun(const Rows& all) : rows(all), end(all.size()), gaps(all.gaps) {}
  /// One row, of `width` features.
  RowRun(const Rows& all, std::size_t row, std::size_t width);

  const Rows& rows;
  std::size_t first = 0;
  std::size_t end;
  /// Their part of Rows::gaps.
  std::span<const std::size_t> gaps;
};

/// Throws InvalidInput if the rows' gaps have another fill than those that the model has learned,
/// or their classes are not in the schema.
void require_recordable(const Ledger& ledger, const Schema& schema, const RowRun& run);

void record(Ledger& ledger, const Schema& schema, const RowRun& run);

/// Both must have the same features and fills.
void add(Ledger& ledger, const Ledger& more);
/// Returns false if `less` has gaps that `ledger` has not.
[[nodiscard]] bool subtract(Ledger& ledger, Ledger less);

/// Moves feature k to places[k] among `features`, or drops it. Other features were always 0.
void move_features(Ledger& ledger, std::size_t features, std::span<const std::size_t> places);
/// The same for the classes or labels.
void move_targets(Ledger& ledger, std::size_t targets, std::span<const std::size_t> places);

/// Records that `feature` was missing in all the rows, whose sums are `all`, and that the learner
/// has `fill` for it.
void record_absence(Ledger& ledger, RowSums& all, std::size_t feature, double fill);

}  // namespace fitlet::pipeline
