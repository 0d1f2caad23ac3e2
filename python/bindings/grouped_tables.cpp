#include "grouped_tables.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>
#include <iterator>
#include <tuple>

#include "fitlet/evaluate.hpp"
#include "fitlet/online_model.hpp"
#include "fitlet/preparation.hpp"
#include "fitlet/train.hpp"
#include "keys.hpp"
#include "shared.hpp"
#include "table.hpp"
#include "texts.hpp"

namespace fitlet::python {
namespace {

using namespace nb::literals;
using SharedGroups = Shared<GroupedRidge>;
using Numbers = VectorArray<double>;

/// For rows whose keys are given beside them.
Schema keyless(Schema schema) {
  for (const std::size_t key : std::exchange(schema.keys, {}))
    schema.columns[key].role = ColumnRole::unused;
  return schema;
}

/// The preparation of the features alone, for keys that are given beside them. It has no fills,
/// which only the groups' means could give.
Preparation without_keys(Preparation preparation) {
  preparation.schema = keyless(std::move(preparation.schema));
  for (Column& column : preparation.schema.columns) {
    if (column.role == ColumnRole::number) column.fill = std::nan("");
  }
  return preparation;
}

/// The columns with the new categories of rows to learn, which need no keys, if they have any.
std::optional<Preparation> with_new_categories(const Preparation& columns, nb::handle table,
                                               DataOptions options) {
  const DataInput input = input_of(table);
  options.grow = true;
  const Schema schema = keyless(columns.schema);
  const std::vector<std::size_t> keys = columns.schema.keys;
  return without_gil([&]() -> std::optional<Preparation> {
    DataReader reader(input, schema, Reading::every_row, options);
    for (Rows rows; reader.read(rows, rows_per_block(schema));) continue;
    if (reader.schema().features == schema.features) return std::nullopt;
    Preparation grown{reader.schema()};
    grown.schema.keys = keys;
    for (const std::size_t key : keys) grown.schema.columns[key].role = ColumnRole::group;
    return grown;
  });
}

/// The predictions for a table that has its keys, their deviations if asked for, and what the
/// reader has to say of it.
auto predict_table(const SharedGroups& self, const Preparation& columns, nb::handle table,
                   const DataOptions& options, bool return_std) {
  const DataInput input = input_of(table);
  DataReader reader =
      without_gil([&] { return DataReader(input, columns.schema, Reading::features, options); });
  std::vector<double> predicted;
  std::vector<double> deviations;
  UnknownKeys unknown;
  for (Rows rows; without_gil([&] { return reader.read(rows, rows_per_block(columns.schema)); });) {
    const Answers answers = self.read_without_gil([&](const GroupedRidge& learner) {
      return answer_by_group(learner, rows, {.deviations = return_std});
    });
    unknown.count(answers.predicted, rows);
    std::ranges::copy(answers.predicted.values(), std::back_inserter(predicted));
    std::ranges::copy(answers.deviations.values(), std::back_inserter(deviations));
  }
  DataSummary summary = reader.summary();
  if (unknown.rows > 0)
    summary.warnings.push_back(unknown.warning() + ", and predicts NaN for those");
  return std::tuple(to_numpy(std::move(predicted)), to_numpy(std::move(deviations)),
                    std::move(summary));
}

/// Reads a table whose keys come beside it. Returns its features with the group's mean in each gap,
/// the weights with 0 for such rows, and the reader's summary. With `y`, a mean is that of a model
/// that has learned the earlier rows. The caller has checked that all have one length.
auto fill_gaps(const SharedGroups& self, const Preparation& columns, nb::handle table,
               const DataOptions& options, const Keys& keys, const Numbers& given_weights,
               const std::optional<Numbers>& y) {
  const DataInput input = input_of(table);
  const Schema schema = keyless(columns.schema);
  std::vector<double> weights(span_of(given_weights).begin(), span_of(given_weights).end());
  Matrix x(weights.size(), schema.features);
  DataSummary summary = self.read_without_gil([&](const GroupedRidge& learner) {
    std::optional<GroupedRidge> later;
    if (y) later = learner;
    DataReader reader(input, schema, Reading::features, options);
    Rows one;
    for (std::size_t row = 0; row < x.rows() && reader.read(one, 1); ++row) {
      one.groups = {GroupKey::joined({keys.at(row)})};
      if (!one.gaps.empty()) {
        std::ignore = answer_by_group(later ? *later : learner, one, {});
        weights[row] = 0.0;
      }
      std::ranges::copy(std::get<Matrix>(one.x).values(), x.row(row).begin());
      if (y && later) later->learn_one(x.row(row), span_of(*y)[row], one.groups[0], weights[row]);
    }
    return reader.summary();
  });
  summary.gaps_in_groups = std::exchange(summary.missing_cells, 0);
  return nb::make_tuple(to_numpy(std::move(x)), to_numpy(std::move(weights)), std::move(summary));
}

}  // namespace

void bind_grouped_tables(nb::module_& module) {
  module.def("without_keys", without_keys);
  module.def("with_new_categories", with_new_categories);
  module.def("predict_table", predict_table);
  module.def("fill_gaps", fill_gaps, "ridge"_a, "columns"_a, "table"_a, "options"_a, "keys"_a,
             "weights"_a, "y"_a.none());
  module.def("grow", [](Model& model, const Preparation& columns) {
    without_gil([&] { grow(model, columns.schema); });
  });
  module.def("grouped_recipe", [](const RidgeOptions& options, bool adaptive_std) {
    return Recipe{RidgeRecipe{.options = options, .adaptive_std = adaptive_std}};
  });
  module.def("name_grouped_columns", [](Model& model, const Texts& names) {
    std::vector<std::string> texts = from_python(names);
    for (std::size_t i = 0; i < texts.size(); ++i)
      model.schema.columns.at(i).name = std::move(texts[i]);
  });
}

}  // namespace fitlet::python
