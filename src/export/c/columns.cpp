#include "export/c/columns.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "data/text.hpp"

namespace fitlet::exporting::c {
namespace {

/// Stands for a category that is no whole number within a 32-bit long.
constexpr std::int64_t no_code = INT32_MIN;

std::int64_t code_in(const std::string& category) {
  const double number = data::number_in_any_style(category);
  const bool whole = std::fabs(number) <= INT32_MAX && number == std::floor(number);
  return whole ? static_cast<std::int64_t>(number) : no_code;
}

// Constants in the code, since a table would come out of the budget of max_bytes.
void write_marks(const Inputs& inputs, bool single, CWriter& out) {
  std::string tests;
  for (const double mark : inputs.marks) {
    if (single && std::fabs(mark) > std::numeric_limits<float>::max()) continue;
    tests += fmt::format(" || (x) == (Real){}", mark);
  }
  out.code(fmt::format("#define NAME_IS_MARK(Real, x) (0{})\n", tests));
}

}  // namespace

std::vector<std::string> columns_of_codes(const Schema& schema) {
  std::vector<std::string> names;
  for (std::size_t index = 0; index < schema.columns.size(); ++index) {
    const Column& column = schema.columns[index];
    if (column.role == ColumnRole::category &&
        std::ranges::count(column.categories, no_code, code_in) == 0)
      names.push_back(column_name(schema, index));
  }
  return names;
}

void write_columns(const Model& model, CWriter& out, ExportedModel& sizes) {
  const Inputs inputs(model.schema);
  const std::vector<std::string> labels = labels_of(model);
  out.define("INPUTS", static_cast<std::int64_t>(inputs.count()));
  out.define("FEATURES", static_cast<std::int64_t>(inputs.features));
  write_marks(inputs, out.single(), out);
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
  if (!columns_of_codes(model.schema).empty()) {
    Integers codes(categories.size());
    std::ranges::transform(categories, codes.begin(), code_in);
    out.integers("category_codes", codes);
    out.section("columns.in", "category_of_code");
  }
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
