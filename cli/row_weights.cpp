#include "row_weights.hpp"

#include <numeric>
#include <utility>

#include "data/columns.hpp"
#include "data/reshaping.hpp"
#include "data/text.hpp"
#include "fitlet/error.hpp"
#include "fitlet/online_model.hpp"

namespace fitlet::cli {

namespace {

constexpr const char* metadata_key = "weight_column";

}  // namespace

Option RowWeights::declare(Command& command) {
  const Option column = command.option("--weight", "COLUMN",
                                       "The column of each row's weight; the model remembers it",
                                       [this](const std::string& text) { column_ = text; });
  command.flag("--no-weight", "Weigh rows alike, though the model remembers a column", unweighted_)
      .excludes(column);
  return column;
}

void RowWeights::remember_in(Model& model) const {
  if (!column_.empty()) model.metadata[metadata_key] = column_;
}

Column& RowWeights::find(Schema& schema) const {
  if (schema.columns.empty() || schema.first_index) throw InvalidInput("--weight needs a table");
  const data::Heading heading = data::heading_of(schema);
  return schema.columns[data::find_columns(heading, {column_}, "--weight").front()];
}

Schema RowWeights::for_model(const Schema& found) {
  if (column_.empty()) return found;
  Schema schema = found;
  const Column& weight = find(schema);
  if (weight.role != ColumnRole::number || schema.features == 1) {
    throw InvalidInput("--weight " + data::quote(column_) +
                       " must be a column of numbers, beside the features and the target");
  }
  feature_ = 0;
  for (const Column* column = schema.columns.data(); column != &weight; ++column) {
    feature_ += column->width();
  }
  kept_.resize(schema.features);
  std::iota(kept_.begin(), kept_.end(), 0);
  std::erase(kept_, feature_);
  return data::keep_features(schema, kept_);
}

Schema RowWeights::for_reading(const Model& model) {
  Schema schema = model.schema;
  const auto remembered = model.metadata.find(metadata_key);
  if (column_.empty() && !unweighted_ && remembered != model.metadata.end())
    column_ = remembered->second;
  if (column_.empty()) return schema;
  Column& weight = find(schema);
  if (weight.role != ColumnRole::unused) {
    throw InvalidInput("--weight " + data::quote(column_) +
                       " is a feature or a target of the model");
  }
  weight.role = ColumnRole::number;
  ++schema.features;
  std::ignore = for_model(schema);
  return schema;
}

DataReader RowWeights::open(const Model& model, const std::filesystem::path& path, Reading reading,
                            DataOptions options) {
  const Schema schema = for_reading(model);
  options.weight = column_;
  return {path, schema, reading, options};
}

DataReader RowWeights::open_for_learning(const Model& model, const std::filesystem::path& path,
                                         Reading reading, DataOptions options) {
  options.grow = ridge_options_of(model).random_features == 0;
  return open(model, path, reading, std::move(options));
}

void RowWeights::follow(const DataReader& reader, Model& model) {
  const Schema& read = reader.schema();
  if (read.features - (column_.empty() ? 0 : 1) == model.schema.features &&
      read.labels.size() == model.schema.labels.size()) {
    return;
  }
  grow(model, for_model(read));
}

std::vector<double> RowWeights::take(Rows& rows) const {
  if (column_.empty()) return {};
  Matrix weights = data::keep_columns(rows.x, {&feature_, 1});
  rows.x = data::keep_columns(rows.x, kept_);
  return {weights.values().begin(), weights.values().end()};
}

}  // namespace fitlet::cli
