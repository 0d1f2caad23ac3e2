#include "pipeline/reshape.hpp"

#include <algorithm>
#include <numeric>
#include <utility>

#include "data/reshaping.hpp"
#include "data/text.hpp"
#include "data/vocabulary.hpp"
#include "fitlet/error.hpp"
#include "fitlet/online_model.hpp"
#include "pipeline/by_group.hpp"
#include "pipeline/ledger.hpp"
#include "pipeline/online_learner.hpp"
#include "pipeline/refill.hpp"

namespace fitlet {
namespace pipeline {
namespace {

/// The features of the schema's columns of numbers that are not among `places`.
std::vector<std::size_t> new_numbers(const Schema& schema, std::span<const std::size_t> places) {
  std::vector<bool> old(schema.features);
  for (const std::size_t place : places) old[place] = true;
  std::vector<std::size_t> added;
  std::size_t feature = 0;
  for (const Column& column : schema.columns) {
    if (column.role == ColumnRole::number && !old[feature]) added.push_back(feature);
    feature += column.width();
  }
  return added;
}

/// With an intercept, a constant feature shows only in its mean.
void shift_to_fills(Model& model, std::span<const std::size_t> added) {
  const std::vector<double> fills = fills_of(model.schema);
  RidgeState state = regression_of(model).state();
  for (const std::size_t feature : added) {
    if (state.weight_sum > 0.0) state.means(0, feature) = fills[feature];
    for (Matrix* const rows : {&state.kept_rows, &state.first_rows}) {
      for (std::size_t row = 0; row < rows->rows(); ++row) (*rows)(row, feature) = fills[feature];
    }
  }
  set_regression(model, OnlineRidge(state));
}

/// Turns the zeros that the learner has in new columns into gaps.
void fill_earlier_rows(Model& model, std::span<const std::size_t> added) {
  const std::vector<double> fills = fills_of(model.schema);
  const bool centred = ridge_options_of(model).fit_intercept;
  if (centred) shift_to_fills(model, added);
  if (!model.ledger) return;
  RowSums all = sums_of_all_rows(model).value();
  for (const std::size_t feature : added)
    record_absence(*model.ledger, all, feature, centred ? fills[feature] : 0.0);
  if (!centred && !take_fills(model, model.schema)) model.ledger.reset();
}

}  // namespace

void spread_features(Model& model, const Schema& schema, std::span<const std::size_t> places) {
  if (grouped_in(model) != nullptr) return spread_groups(model, schema, places);
  const OnlineRidge& regression = regression_of(model);
  std::optional<Ledger> ledger = true_ledger(model);
  if (!std::ranges::is_sorted(places)) {
    set_regression(model, regression.rearranged(schema.features, places));
  } else if (schema.features > places.size()) {
    set_regression(model, regression.widened(schema.features, places));
  }
  if (ledger) move_features(*ledger, schema.features, places);
  model.ledger = std::move(ledger);
  std::vector<std::string> labels = std::move(model.schema.labels);
  model.schema = schema;
  model.schema.labels = std::move(labels);
  if (const std::vector<std::size_t> added = new_numbers(schema, places); !added.empty())
    fill_earlier_rows(model, added);
}

void move_classes(Model& model, std::vector<std::string> labels,
                  std::span<const std::size_t> places) {
  if (model.schema.task != Task::classify || places.empty()) return;
  with_online_learner(model, [&]<class Kind>(Kind& kind) {
    if constexpr (model::NumbersClasses<Kind>) {
      std::vector<int> classes = kind.classes();
      for (int& label : classes) label = static_cast<int>(places[static_cast<std::size_t>(label)]);
      if (classes != kind.classes()) kind = kind.relabelled(classes);
    }
  });
  if (model.ledger) move_targets(*model.ledger, labels.size(), places);
  model.schema.labels = std::move(labels);
}

std::vector<std::size_t> places_among(std::span<const std::size_t> kept, std::size_t count) {
  std::vector<std::size_t> places(count, dropped);
  for (std::size_t place = 0; place < kept.size(); ++place) places[kept[place]] = place;
  return places;
}

}  // namespace pipeline

void grow(Model& model, const Schema& schema) {
  if (schema.features != model.schema.features) {
    if (ridge_options_of(model).random_features > 0)
      throw InvalidInput("cannot add inputs to random features");
    const std::vector<std::size_t> places = data::unite(model.schema, schema, 0.0).first_places;
    if (!std::ranges::is_sorted(places) || places.back() >= schema.features)
      throw InvalidInput("the schema does not extend that of the model");
    pipeline::spread_features(model, schema, places);
  }
  if (schema.labels.size() > model.schema.labels.size()) {
    std::vector<std::size_t> places(model.schema.labels.size());
    std::iota(places.begin(), places.end(), 0);
    pipeline::move_classes(model, schema.labels, places);
  }
  model.schema.missing = schema.missing;
  model.schema.separators = schema.separators;
}

void add_classes(Model& model, std::span<const std::string> labels) {
  if (model.schema.task == Task::multilabel) return;
  if (!model.learns_online() || model.schema.task != Task::classify ||
      model.schema.labels.empty()) {
    throw InvalidInput("only a ridge classifier with named classes takes more of them");
  }
  Schema schema = model.schema;
  data::Vocabulary known(schema.labels, schema.letter_case);
  std::vector<std::size_t> places;
  for (const std::string& label : labels) {
    const std::string_view text = data::trimmed(label);
    const std::size_t place = known.find(text, data::to_number(text));
    places.push_back(place != data::Vocabulary::absent ? place
                                                       : known.add(text, data::to_number(text)));
  }
  schema.labels = known.spellings();
  grow(model, schema);
  pipeline::with_online_learner(model, [&]<class Kind>(Kind& kind) {
    if constexpr (model::NumbersClasses<Kind>) {
      for (const std::size_t place : places) kind.add_class(static_cast<int>(place));
    }
  });
}

}  // namespace fitlet
