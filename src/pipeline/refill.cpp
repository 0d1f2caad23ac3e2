#include "pipeline/refill.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "fitlet/error.hpp"
#include "fitlet/online_model.hpp"
#include "pipeline/ledger.hpp"
#include "pipeline/online_learner.hpp"

namespace fitlet {
namespace pipeline {
namespace {

/// Present cells that have less than this share of the weight are taken for none. Below it their
/// mean would be mostly rounding; far above it, a column of rare values would lose its fill.
constexpr double least_present_share = 1e-12;

/// A fill that is this near to the mean is the mean, summed in another order. A smaller share would
/// move gaps for nothing; a larger one would leave a trace of rows that were unlearned.
constexpr double rounding_share = 1e-14;

/// The mean rows of gaps, before and after their move.
struct Moves {
  Moves(std::size_t features, std::vector<std::size_t> places_of_outputs)
      : outputs(std::move(places_of_outputs)),
        before(0, features),
        after(0, features),
        targets(0, outputs.size()) {}

  std::vector<std::size_t> outputs;
  Matrix before;
  Matrix after;
  Matrix targets;
  std::vector<double> weights;

  /// Each move sees the earlier ones, since a row may have several gaps.
  void plan(const Ledger& ledger, std::span<const double> fills) {
    std::vector<double> held(fills.begin(), fills.end());
    for (const GapSums& gaps : ledger.gaps) held[gaps.feature] = gaps.fill;
    for (const auto& [feature, fill, sums, varied] : ledger.gaps) {
      if (fill == fills[feature]) continue;
      const std::size_t row = weights.size();
      weights.push_back(sums.weight);
      for (Matrix* const rows : {&before, &after, &targets}) rows->resize_rows(row + 1);
      for (std::size_t j = 0; j < held.size(); ++j)
        before(row, j) = after(row, j) =
            (sums.present[j] + sums.missing[j] * held[j]) / sums.weight;
      before(row, feature) = fill;
      after(row, feature) = held[feature] = fills[feature];
      for (std::size_t k = 0; k < outputs.size(); ++k)
        targets(row, k) = sums.targets[outputs[k]] / sums.weight;
    }
  }

  [[nodiscard]] bool apply(Model& model) const {
    OnlineRidge moved = regression_of(model);
    const Lineage lineage = moved.lineage();
    try {
      moved.partial_fit(after, targets, weights);
      moved.unlearn(before, targets, weights);
    } catch (const InvalidInput&) {
      return false;
    }
    moved.set_lineage(lineage);
    set_regression(model, std::move(moved));
    return true;
  }
};

void set_fills(Schema& schema, std::span<const double> fills) {
  std::size_t feature = 0;
  for (Column& column : schema.columns) {
    if (column.role == ColumnRole::number && !std::isnan(column.fill)) column.fill = fills[feature];
    feature += column.width();
  }
}

}  // namespace

bool can_refill(const RidgeOptions& options) {
  return options.forgetting == 1.0 && !options.has_window() && options.random_features == 0 &&
         options.huber == 0.0;
}

std::vector<double> fills_of(const Schema& schema) {
  std::vector<double> fills;
  for (const Column& column : schema.columns)
    fills.insert(fills.end(), column.width(), column.fill);
  return fills;
}

std::vector<double> means_of_present(const RowSums& all) {
  std::vector<double> means(all.present.size());
  for (std::size_t j = 0; j < means.size(); ++j) {
    const double weight = all.weight - all.missing[j];
    if (weight > least_present_share * all.weight) means[j] = all.present[j] / weight;
  }
  return means;
}

bool move_gaps(Model& model, std::span<Ledger* const> ledgers, std::span<const double> fills) {
  const auto stays = [&](const GapSums& gaps) { return gaps.fill == fills[gaps.feature]; };
  std::optional<Moves> moves;
  for (const Ledger* const ledger : ledgers) {
    if (std::ranges::all_of(ledger->gaps, stays)) continue;
    if (!ledger->refillable) return false;
    if (!moves) moves.emplace(fills.size(), targets_of_outputs(model));
    moves->plan(*ledger, fills);
  }
  if (moves && !moves->apply(model)) return false;
  for (Ledger* const ledger : ledgers) {
    for (GapSums& gaps : ledger->gaps) gaps.fill = fills[gaps.feature];
  }
  set_fills(model.schema, fills);
  return true;
}

bool take_fills(Model& model, const Schema& schema) {
  return model.ledger && move_gaps(model, std::array{&*model.ledger}, fills_of(schema));
}

}  // namespace pipeline

std::string refill(Model& model) {
  if (!model.ledger || !pipeline::has_fills(model.schema)) return {};
  Ledger* const ledger = &*model.ledger;
  // Asking the learner anything would end its run of small blocks.
  const bool needs_learner = !ledger->all_rows || !ledger->gaps.empty();
  if (needs_learner && ledger->rows_seen != pipeline::regression_of(model).rows_seen()) return {};
  const RowSums all = pipeline::sums_of_all_rows(model).value();
  if (all.weight == 0.0) return {};
  const std::vector<double> old_fills = pipeline::fills_of(model.schema);
  std::vector<double> fills = pipeline::means_of_present(all);
  const auto keep_if_near = [&](const auto& gaps) {
    double& fill = fills[gaps.feature];
    if (std::fabs(fill - gaps.fill) <= pipeline::rounding_share * std::fabs(fill)) fill = gaps.fill;
  };
  std::ranges::for_each(ledger->pinned, keep_if_near);
  std::ranges::for_each(ledger->gaps, keep_if_near);
  const auto keep_fill = [](std::string_view cause) {
    return fmt::format(
        "some missing cells keep their earlier fill, since {}; the model may differ a little from "
        "one fit on all its rows",
        cause);
  };
  if (!pipeline::move_gaps(model, {&ledger, 1}, fills))
    return ledger->refillable ? keep_fill("the new means would leave too few digits") : "";
  const auto is_left_behind = [&](const PinnedGaps& gaps) {
    return gaps.fill == old_fills[gaps.feature] && gaps.fill != fills[gaps.feature];
  };
  return std::ranges::any_of(ledger->pinned, is_left_behind) ? keep_fill(pipeline::why_pinned) : "";
}

}  // namespace fitlet
