#include <algorithm>
#include <utility>

#include "data/reshaping.hpp"
#include "fitlet/online_model.hpp"
#include "model/metadata_keys.hpp"
#include "pipeline/ledger.hpp"
#include "pipeline/online_learner.hpp"
#include "pipeline/reshape.hpp"

namespace fitlet {

SelectedModel select(const Model& model, std::size_t count) {
  RidgeSelection found = pipeline::regression_of(model).select(count);
  // A schema yields its features in the file's order.
  std::vector<std::size_t> kept = found.features;
  std::ranges::sort(kept);
  const std::vector<std::size_t> places = pipeline::places_among(kept, model.schema.features);
  const std::vector<std::string> names = model.schema.feature_names();

  SelectedModel result{model, {}};
  std::vector<std::size_t> order(count);
  for (std::size_t pick = 0; pick < count; ++pick) {
    order[places[found.features[pick]]] = pick;
    result.selected.push_back(names[found.features[pick]]);
  }
  if (!std::ranges::is_sorted(order)) found.model = found.model.narrowed(order);
  Model& narrow = result.model;
  pipeline::with_online_learner(
      narrow, [&](auto& kind) { kind = ridge::with_selection(kind, std::move(found.model)); });
  narrow.schema = data::keep_features(model.schema, kept);
  std::erase_if(narrow.metadata, [](const auto& entry) {
    return entry.first != model::weight_column_key && entry.first != model::positive_class_key;
  });
  narrow.ledger = model.schema.columns.empty() ? std::nullopt : pipeline::true_ledger(model);
  if (narrow.ledger) pipeline::move_features(*narrow.ledger, count, places);
  return result;
}

}  // namespace fitlet
