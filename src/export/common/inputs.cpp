#include "export/common/inputs.hpp"

#include <algorithm>
#include <cmath>

#include "data/marks.hpp"

namespace fitlet::exporting {

Inputs::Inputs(const Schema& schema) : features(schema.features) {
  for (const Column& column : schema.columns) {
    if (!column.gives_features()) continue;
    category_counts.push_back(std::ssize(column.categories));
    fills.push_back(column.role == ColumnRole::number ? column.fill : std::nan(""));
  }
  marks = data::MissingMarks(schema.missing).numbers();
  if (schema.columns.empty()) {
    category_counts.resize(features);
    fills.assign(features, std::nan(""));
  }
}

bool Inputs::has_fills() const {
  return !std::ranges::all_of(fills, [](double fill) { return std::isnan(fill); });
}

bool Inputs::has_categories() const { return std::ranges::max(category_counts) > 0; }

Matrix Inputs::encode(const Matrix& inputs) const {
  Matrix x(inputs.rows(), features);
  for (std::size_t row = 0; row < inputs.rows(); ++row) {
    for (std::size_t i = 0, j = 0; i < count(); ++i) {
      const bool filled = std::ranges::count(marks, inputs(row, i)) > 0 && !std::isnan(fills[i]);
      if (category_counts[i] == 0) x(row, j++) = filled ? fills[i] : inputs(row, i);
      for (std::int64_t k = 0; k < category_counts[i]; ++k) {
        x(row, j++) = inputs(row, i) == static_cast<double>(k) ? 1 : 0;
      }
    }
  }
  return x;
}

std::string column_name(const Schema& schema, std::size_t index) {
  const std::string& name = schema.columns[index].name;
  return name.empty() ? std::to_string(index + 1) : name;
}

std::vector<std::string> labels_of(const Model& model) {
  const Schema& schema = model.schema;
  std::vector<std::string> labels;
  if (schema.task == Task::classify) {
    for (const double value : model.classes()) labels.push_back(schema.label_of(value));
  } else if (schema.task == Task::multilabel) {
    labels = schema.labels;
    for (std::size_t k = labels.size(); k < schema.outputs; ++k) {
      labels.push_back(schema.targets.empty() ? std::to_string(k)
                                              : schema.columns[schema.targets[k]].name);
    }
  }
  return labels;
}

}  // namespace fitlet::exporting
