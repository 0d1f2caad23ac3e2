#include "row_weights.hpp"

#include <numeric>

#include "features/columns.hpp"
#include "features/reshaping.hpp"
#include "features/text.hpp"
#include "fitlet/error.hpp"

namespace fitlet::cli {

Option RowWeights::declare(Command& command) {
  return command.option("--weight", "COLUMN", "The column that holds each row's weight",
                        [this](const std::string& text) { column_ = text; });
}

Column& RowWeights::find(Schema& schema) const {
  if (schema.columns.empty() || schema.first_index) throw InvalidInput("--weight needs a table");
  features::Heading heading{.source = "the training table"};
  for (const Column& column : schema.columns) heading.names.push_back(column.name);
  return schema.columns[features::find_columns(heading, {column_}, "--weight").front()];
}

Schema RowWeights::for_model(const Schema& found) {
  if (column_.empty()) return found;
  Schema schema = found;
  const Column& weight = find(schema);
  if (weight.role != ColumnRole::number || schema.features == 1) {
    throw InvalidInput("--weight " + features::quote(column_) +
                       " must be a column of numbers, beside the features and the target");
  }
  feature_ = 0;
  for (const Column* column = schema.columns.data(); column != &weight; ++column) {
    feature_ += column->role == ColumnRole::number ? 1 : column->categories.size();
  }
  kept_.resize(schema.features);
  std::iota(kept_.begin(), kept_.end(), 0);
  std::erase(kept_, feature_);
  return features::keep_features(schema, kept_);
}

Schema RowWeights::for_reading(Schema schema) {
  if (column_.empty()) return schema;
  Column& weight = find(schema);
  if (weight.role != ColumnRole::unused) {
    throw InvalidInput("--weight " + features::quote(column_) +
                       " is a feature or a target of the model");
  }
  weight.role = ColumnRole::number;
  weight.fill = features::no_number;
  ++schema.features;
  std::ignore = for_model(schema);
  return schema;
}

std::vector<double> RowWeights::take(Rows& rows) const {
  if (column_.empty()) return {};
  const Matrix weights = features::keep_columns(rows.x, {&feature_, 1});
  rows.x = features::keep_columns(rows.x, kept_);
  return {weights.values().begin(), weights.values().end()};
}

}  // namespace fitlet::cli
