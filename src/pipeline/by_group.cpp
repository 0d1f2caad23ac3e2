#include "pipeline/by_group.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <unordered_map>

#include "data/text.hpp"
#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "fitlet/text.hpp"
#include "model/answers.hpp"

namespace fitlet::pipeline {
namespace {

void require_key(const Rows& rows, std::size_t row) {
  if (row >= rows.groups.size() || !std::holds_alternative<Matrix>(rows.x))
    throw InvalidInput("a grouped model needs a dense row with its key");
}

/// The places of a row's gaps.
auto gaps_of_row(const Rows& rows, std::size_t row) {
  const std::size_t width = Samples(rows.x).columns();
  return std::ranges::equal_range(rows.gaps, row, {},
                                  [&](std::size_t place) { return place / width; });
}

double weight_without_gaps(const Rows& rows, std::size_t row) {
  if (!gaps_of_row(rows, row).empty()) return 0.0;
  return rows.weights.empty() ? 1.0 : rows.weights[row];
}

}  // namespace

std::vector<double> weights_without_gaps(const Rows& rows, std::size_t first, std::size_t count) {
  if (rows.weights.empty() && rows.gaps.empty()) return {};
  std::vector<double> weights(count);
  for (std::size_t i = 0; i < count; ++i) weights[i] = weight_without_gaps(rows, first + i);
  return weights;
}

Model blank_grouped(const Schema& schema, const RidgeOptions& options, bool adaptive_std) {
  if (schema.task != Task::regress || schema.outputs != 1)
    throw InvalidOption(spelled("group") + " is for a regression with one target");
  return {schema, {}, GroupedRidge(schema.features, options, adaptive_std)};
}

void partial_fit(GroupedRidge& learner, const Rows& rows) {
  learner.partial_fit(rows.x, rows.y.values(), rows.groups,
                      weights_without_gaps(rows, 0, rows.size()));
}

Matrix prequential(GroupedRidge& learner, const Rows& rows) {
  Matrix predicted = Matrix::unset(rows.size(), 1);
  if (rows.gaps.empty()) {
    std::ranges::copy(learner.prequential(rows.x, rows.y.values(), rows.groups, rows.weights),
                      predicted.values().begin());
    return predicted;
  }
  // A gap takes its group's mean as that is just before the row.
  GroupedRidge changed = learner;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    predicted(row, 0) = predict_one(changed, rows, row);
    learn_one(changed, rows, row);
  }
  learner = std::move(changed);
  return predicted;
}

void learn_one(GroupedRidge& learner, const Rows& rows, std::size_t row) {
  require_key(rows, row);
  learner.learn_one(std::get<Matrix>(rows.x).row(row), rows.y(row, 0), rows.groups[row],
                    weight_without_gaps(rows, row));
}

double predict_one(const GroupedRidge& learner, const Rows& rows, std::size_t row) {
  require_key(rows, row);
  std::span<const double> x = std::get<Matrix>(rows.x).row(row);
  std::vector<double> filled;
  for (const std::size_t place : gaps_of_row(rows, row)) {
    if (filled.empty()) filled.assign(x.begin(), x.end());
    model::fill_gap(learner, rows.groups[row], place % x.size(), filled[place % x.size()]);
  }
  const double predicted = learner.predict_one(filled.empty() ? x : filled, rows.groups[row]);
  return std::isnan(predicted) && !std::isnan(rows.y(row, 0)) ? 0.0 : predicted;
}

std::string lookalike_keys(const GroupedRidge& learner) {
  // Nobody has typed more keys than this, and comparing them would take longer than their fit.
  constexpr std::size_t most_typed_keys = 10'000;
  std::unordered_map<std::string, std::string_view> seen;
  for (std::size_t group = 0; group < std::min(learner.groups(), most_typed_keys); ++group) {
    const std::string_view text = learner.key(group).text;
    if (text.empty()) continue;
    const auto [first, is_new] = seen.try_emplace(data::lowered(data::lookalike_key(text)), text);
    if (is_new) continue;
    return fmt::format("the keys {} and {} look alike, but each has its own group",
                       data::quote(first->second), data::quote(text));
  }
  return {};
}

void spread_groups(Model& model, const Schema& schema, std::span<const std::size_t> places) {
  for (std::size_t index = 0, feature = 0; index < schema.columns.size();
       feature += schema.columns[index++].width()) {
    const Column& column = schema.columns[index];
    if (column.role != ColumnRole::number || std::ranges::count(places, feature) > 0) continue;
    throw InvalidInput(
        fmt::format("{} has values now, but was empty in the rows that the groups have learned\n"
                    "  hint: leave it empty, or start a model on rows that have it",
                    data::column_title(index, column.name)));
  }
  GroupedRidge& learner = *grouped_in(model);
  if (schema.features != places.size() || !std::ranges::is_sorted(places))
    learner = learner.rearranged(schema.features, places);
  model.schema = schema;
}

}  // namespace fitlet::pipeline
