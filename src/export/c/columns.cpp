#include "export/c/columns.hpp"

#include <algorithm>

namespace fitlet::exporting::c {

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
    names.push_back(column_name(model.schema, index));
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

Integers decisions_for(const Model& model, const Matrix& x) {
  const std::vector<double> classes = model.classes();
  const Matrix predicted = model.predict(x);
  Integers decisions;
  for (const double value : predicted.values()) {
    decisions.push_back(model.schema.task == Task::outliers
                            ? static_cast<std::int64_t>(value)
                            : std::ranges::find(classes, value) - classes.begin());
  }
  return decisions;
}

}  // namespace fitlet::exporting::c
