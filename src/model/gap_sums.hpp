#pragma once

#include <cstddef>
#include <optional>

#include "fitlet/model.hpp"

// Which of a ledger's sums may leave the process.
//
// The sums of the rows that lack a column are a training row if there is one such row, and so is
// the difference of two sums whose rows differ by one. No file can refill such a gap without
// holding its row, since refilling it would show the row in the covariance's change.
namespace fitlet::model {

/// Null unless the model's learner is an OnlineRidge underneath.
[[nodiscard]] const OnlineRidge* online_regression(const Model& model);

/// The sums over all the model's rows, from its ledger or its learner's means; nullopt if it has
/// neither. Without a ledger, gaps count as present.
[[nodiscard]] std::optional<RowSums> sums_of_all_rows(const Model& model);

/// Gives up the sums of ledger.gaps[place]. Those cells then keep their fill for good.
void pin_gaps(Ledger& ledger, std::size_t place);
void add_pinned(Ledger& ledger, const PinnedGaps& more);

/// Pins the gaps whose sums would tell of a few rows: alone, or less those of other gaps, of all
/// the rows, or of categories, classes and indicators, which the covariance shows.
void pin_telling_gaps(Ledger& ledger, const RowSums& all, const Schema& schema);

}  // namespace fitlet::model
