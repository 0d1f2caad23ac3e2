#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "fitlet/model.hpp"

// Gives the gaps that a model has learned another fill, without their rows.
//
// Let the rows that lack feature j have the weight w and the mean m, over features and targets.
// Adding d to that cell in all of them changes the sum of z z' by w (d e m' + d m e' + d^2 e e'),
// where e is the unit vector of j. That is w (m + d e)(m + d e)' - w m m', and the plain sums agree
// too. So the learner learns the one row m + d e and unlearns the one row m, each with weight w.
namespace fitlet::pipeline {

/// Completes "missing cells keep their fill, since".
inline constexpr std::string_view why_pinned =
    "they are in so few rows that a model file could not keep their sums without giving those rows "
    "away";

[[nodiscard]] bool can_refill(const RidgeOptions& options);

/// For each feature, its column's fill.
[[nodiscard]] std::vector<double> fills_of(const Schema& schema);

/// For each feature, the mean of its cells that were present; 0 if none was.
[[nodiscard]] std::vector<double> means_of_present(const RowSums& all);

/// Gives the model `fills`, by feature, in its schema and in the rows that it has learned. The
/// `ledgers` between them cover those rows, and get the new fills. Returns false, and changes
/// nothing, if there are gaps that random features or lost digits keep from moving.
[[nodiscard]] bool move_gaps(Model& model, std::span<Ledger* const> ledgers,
                             std::span<const double> fills);

/// The same with the model's own ledger, and the fills of a schema that has its features.
[[nodiscard]] bool take_fills(Model& model, const Schema& schema);

}  // namespace fitlet::pipeline
