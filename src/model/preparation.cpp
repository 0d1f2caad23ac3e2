#include "fitlet/preparation.hpp"

#include <utility>

#include "data/columns.hpp"
#include "data/text.hpp"
#include "fitlet/error.hpp"
#include "model/archive.hpp"
#include "model/contract.hpp"
#include "model/gap_sums.hpp"
#include "model/ledger_record.hpp"
#include "model/schema_record.hpp"

namespace fitlet {
namespace {

/// The place of a class among `labels`, to which it is added if it is new.
int place_of(std::string_view spelling, std::vector<std::string>& labels) {
  const std::size_t place = data::place_of_label(spelling, labels);
  if (place == labels.size()) labels.emplace_back(spelling);
  return static_cast<int>(place);
}

}  // namespace

Preparation Preparation::of(const Model& model) {
  Preparation result{model.schema, model.scaler, model.metadata, model.ledger};
  if (result.ledger) result.ledger->all_rows = model::sums_of_all_rows(model);
  return result;
}

Preparation Preparation::taken_from(Model& model) {
  return {std::move(model.schema), std::move(model.scaler), std::move(model.metadata),
          std::move(model.ledger)};
}

void Preparation::give_to(Model& model, std::span<const std::string> classes) && {
  const std::size_t known = schema.labels.size();
  const auto renumber = [&]<class Kind>(Kind& learner) {
    if constexpr (model::NumbersClasses<Kind>) {
      std::vector<int> places;
      for (const std::string& spelling : classes) {
        places.push_back(place_of(data::trimmed(spelling), schema.labels));
      }
      // The ledger has a place for each class of the schema, and none for another.
      if (ledger && schema.labels.size() > known)
        throw InvalidInput("the estimator has a class that its model does not know");
      if (places != learner.classes()) learner = learner.relabelled(places);
    }
  };
  if (!classes.empty()) std::visit(renumber, model.learner);
  model.schema = std::move(schema);
  model.scaler = std::move(scaler);
  model.metadata = std::move(metadata);
  model.ledger = std::move(ledger);
}

std::vector<std::size_t> Preparation::feature_columns(std::vector<std::string> names) const {
  for (std::string& name : names) name = std::string(data::trimmed(name));
  return data::match_columns(schema, {.source = "X", .names = std::move(names)}, {}).features;
}

std::string Preparation::to_bytes() const {
  model::Archive archive;
  model::write_schema(schema, archive);
  model::write_scaler(scaler, archive);
  model::write_metadata(metadata, archive);
  if (ledger && ledger->all_rows) model::write_ledger(*ledger, *ledger->all_rows, schema, archive);
  return archive.to_bytes();
}

Preparation Preparation::from_bytes(std::string_view bytes) {
  const model::Archive archive = model::Archive::parse(bytes);
  return {model::read_schema(archive), model::read_scaler(archive), model::read_metadata(archive),
          model::read_ledger(archive)};
}

}  // namespace fitlet
