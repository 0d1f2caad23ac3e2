#include "pipeline/emptied.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <utility>

#include "data/reshaping.hpp"
#include "fitlet/error.hpp"
#include "pipeline/ledger.hpp"
#include "pipeline/online_learner.hpp"
#include "pipeline/reshape.hpp"

namespace fitlet::pipeline {
namespace {

/// The shares, of its own earlier weight and of that of all rows, below which a category's weight
/// is rounding. With smaller ones an emptied category could stay; with larger ones a category could
/// go that still has a light row.
constexpr double rounding_of_own_weight = 1e-9;
constexpr double rounding_of_all_weight = 1e-14;

/// The same for a feature's spread, which is the root of a sum and so keeps half the digits.
constexpr double rounding_of_spread = 1e-6;

bool is_emptied(double before, double after, double all_before) {
  const double rounding = rounding_of_own_weight * before + rounding_of_all_weight * all_before;
  if (after < -rounding)
    refuse_unlearning("the model has learned fewer rows with one of their values");
  return after <= std::min(rounding, before / 2);
}

/// The categories, and the columns of numbers, that some row still has.
std::vector<std::size_t> features_left(const Model& model, const RowSums& before,
                                       const RowSums& after) {
  std::vector<std::size_t> kept;
  std::size_t j = 0;
  for (const Column& column : model.schema.columns) {
    for (const std::size_t end = j + column.width(); j < end; ++j) {
      const bool emptied = column.role == ColumnRole::category
                               ? is_emptied(before.present[j], after.present[j], before.weight)
                               : after.missing[j] > 0.0 &&
                                     is_emptied(before.weight - before.missing[j],
                                                after.weight - after.missing[j], before.weight);
      if (!emptied) kept.push_back(j);
    }
  }
  return kept;
}

/// A LIBSVM file is as wide as its highest index.
std::vector<std::size_t> indices_left(const Model& model, const Model& before) {
  const auto sizes_in = [](const Model& either) {
    std::vector<double> sizes = regression_of(either).feature_spreads();
    const std::vector<double> means = regression_of(either).feature_means();
    for (std::size_t j = 0; j < sizes.size(); ++j) sizes[j] += std::fabs(means[j]);
    return sizes;
  };
  const std::vector<double> earlier = sizes_in(before);
  const std::vector<double> now = sizes_in(model);
  std::size_t width = now.size();
  // A last index that was always 0 was asked for, or belongs to some other row.
  if (earlier.back() > 0.0) {
    while (width > 1 && now[width - 1] <= rounding_of_spread * earlier[width - 1]) --width;
  }
  std::vector<std::size_t> kept(width);
  std::iota(kept.begin(), kept.end(), 0);
  return kept;
}

void keep_features(Model& model, std::span<const std::size_t> kept) {
  if (kept.size() == model.schema.features) return;
  if (kept.empty()) refuse_unlearning("the model would be left with no feature");
  if (regression_of(model).options().random_features > 0)
    refuse_unlearning(
        "they are the last of a category or column, and random features cannot lose an input");
  const std::vector<std::size_t> places = places_among(kept, model.schema.features);
  std::vector<std::size_t> gone;
  for (std::size_t j = 0; j < places.size(); ++j) {
    if (places[j] == dropped) gone.push_back(j);
  }
  set_regression(model, regression_of(model).without_features(gone));
  if (model.ledger) move_features(*model.ledger, kept.size(), places);
  model.schema = data::without_emptied(model.schema, kept);
}

std::vector<std::string> labels_at(const Schema& schema, std::span<const std::size_t> kept) {
  if (kept.empty()) refuse_unlearning("the model would be left with no class or label");
  std::vector<std::string> labels;
  for (const std::size_t place : kept) labels.push_back(schema.labels[place]);
  return labels;
}

/// The learner has dropped them already.
void drop_classes(Model& model) {
  const std::vector<std::size_t> kept = targets_of_outputs(model);
  move_classes(model, labels_at(model.schema, kept),
               places_among(kept, model.schema.labels.size()));
}

/// Those of a multi-label LIBSVM file. Their targets are -1 and +1.
void drop_labels(Model& model, const RowSums& before, const RowSums& after) {
  const auto weight_in = [](const RowSums& sums, std::size_t k) {
    return (sums.targets[k] + sums.weight) / 2;
  };
  OnlineRidge regression = regression_of(model);
  std::vector<std::size_t> kept;
  for (std::size_t k = 0; k < model.schema.outputs; ++k) {
    if (is_emptied(weight_in(before, k), weight_in(after, k), before.weight)) {
      regression.erase_output(kept.size());
    } else {
      kept.push_back(k);
    }
  }
  model.schema.labels = labels_at(model.schema, kept);
  set_regression(model, std::move(regression));
  move_targets(model.ledger.value(), kept.size(), places_among(kept, model.schema.outputs));
  model.schema.outputs = kept.size();
}

}  // namespace

void drop_emptied(Model& model, const Model& before) {
  const Schema& schema = before.schema;
  const bool labelled = !schema.labels.empty();
  if (model.ledger) {
    const RowSums earlier = sums_of_all_rows(before).value();
    const RowSums now = sums_of_all_rows(model).value();
    if (!schema.columns.empty()) keep_features(model, features_left(model, earlier, now));
    if (labelled && schema.task == Task::multilabel) drop_labels(model, earlier, now);
  }
  if (schema.columns.empty() && schema.first_index &&
      regression_of(model).options().random_features == 0) {
    keep_features(model, indices_left(model, before));
  }
  if (labelled && schema.task == Task::classify) drop_classes(model);
}

void refuse_unlearning(std::string_view cause) {
  throw InvalidInput(
      fmt::format("cannot unlearn these rows: {}; fit the remaining rows again", cause));
}

}  // namespace fitlet::pipeline
