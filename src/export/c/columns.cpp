#include "export/c/columns.hpp"

#include <algorithm>
#include <cmath>

namespace fitlet::c_export {
namespace {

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

}  // namespace

Inputs::Inputs(const Schema& schema) : features(schema.features) {
  for (const Column& column : schema.columns) {
    if (!column.gives_features()) continue;
    category_counts.push_back(std::ssize(column.categories));
    fills.push_back(column.role == ColumnRole::number ? column.fill : std::nan(""));
  }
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
      if (category_counts[i] == 0) x(row, j++) = inputs(row, i);
      for (std::int64_t k = 0; k < category_counts[i]; ++k) {
        x(row, j++) = inputs(row, i) == static_cast<double>(k) ? 1 : 0;
      }
    }
  }
  return x;
}

void write_columns(const Model& model, CWriter& out, ExportedModel& sizes) {
  const Inputs inputs(model.schema);
  const std::vector<std::string> labels = labels_of(model);
  out.define("INPUTS", static_cast<std::int64_t>(inputs.count()));
  out.define("FEATURES", static_cast<std::int64_t>(inputs.features));
  if (!labels.empty()) out.define("CLASSES", std::ssize(labels));
  if (inputs.has_categories()) out.integers("category_counts", inputs.category_counts);
  out.section("columns.in", inputs.has_categories() ? "some_categories" : "no_categories");
  sizes.flash_bytes += out.take_bytes();

  std::vector<std::string> names;
  std::vector<std::string> categories;
  for (std::size_t index = 0; index < model.schema.columns.size(); ++index) {
    const Column& column = model.schema.columns[index];
    if (!column.gives_features()) continue;
    names.push_back(column.name.empty() ? std::to_string(index + 1) : column.name);
    categories.insert(categories.end(), column.categories.begin(), column.categories.end());
  }
  const auto write = [&](std::string_view table, std::string_view function,
                         const std::vector<std::string>& texts) {
    if (texts.empty()) return;
    out.texts(table, texts);
    out.section("columns.in", function);
  };
  write("input_names", "input_name", names);
  write("categories", "category", categories);
  write("labels", "label", labels);
  sizes.text_bytes = out.take_bytes();
}

}  // namespace fitlet::c_export
