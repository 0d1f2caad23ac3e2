#include "reading.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <iterator>

#include "arrays.hpp"
#include "fitlet/data.hpp"
#include "fitlet/error.hpp"
#include "fitlet/preparation.hpp"
#include "fitlet/separators.hpp"
#include "table.hpp"
#include "texts.hpp"

namespace fitlet::python {
namespace {

using namespace nb::literals;

void make_data_options(DataOptions* unmade, int n_jobs, const Texts& target, const Texts& features,
                       const Texts& ignore, const Texts& categorical, const Texts& keep,
                       const Texts& group, const Texts& missing, const nb::bytes& weight,
                       bool no_weight, std::optional<std::string_view> task) {
  DataOptions& options = *new (unmade) DataOptions;
  options.n_jobs = n_jobs;
  options.target = from_python(target);
  options.features = from_python(features);
  options.ignore = from_python(ignore);
  options.categorical = from_python(categorical);
  options.keep = from_python(keep);
  options.group = from_python(group);
  options.missing = from_python(missing);
  options.weight = from_python(weight);
  options.no_weight = no_weight;
  if (task) {
    options.task = static_cast<Task>(std::ranges::find(task_names, *task) - task_names.begin());
  }
}

using Word = std::optional<std::string_view>;

std::optional<char> separator(const char* option, Word word, char (*parse)(std::string_view)) {
  try {
    return word ? std::optional(parse(*word)) : std::nullopt;
  } catch (const InvalidOption& error) {
    throw InvalidOption(std::string(option) + " " + error.what());
  }
}

void set_layout(DataOptions& options, Word delimiter, Word decimal, Word thousands,
                std::optional<bool> header, std::size_t skip_rows, bool all_rows, bool zero_based) {
  options.delimiter = separator("delimiter", delimiter, parse_delimiter);
  options.decimal = separator("decimal", decimal, parse_decimal);
  options.thousands = separator("thousands", thousands, parse_thousands);
  options.header = header;
  options.skip_rows = skip_rows;
  options.all_rows = all_rows;
  options.zero_based = zero_based;
}

void set_letter_case(DataOptions& options, std::string_view name) {
  const auto* const found = std::ranges::find(letter_case_names, name);
  if (found == letter_case_names.end())
    throw InvalidOption(R"(letter_case must be "auto", "keep" or "ignore")");
  options.letter_case = static_cast<LetterCase>(found - letter_case_names.begin());
}

void set_time(DataOptions& options, const nb::bytes& column, Word date_order) {
  options.time = from_python(column);
  if (!date_order) return;
  const auto* const found = std::ranges::find(date_order_names, *date_order);
  if (found == date_order_names.end())
    throw InvalidOption(R"(date_order must be "dmy", "mdy" or "ymd")");
  options.date_order = static_cast<DateOrder>(found - date_order_names.begin());
}

/// Reads rows as a model's learner takes them.
class Reader {
 public:
  Reader(const Preparation& preparation, nb::handle input, const DataOptions& options)
      : scaler_(preparation.scaler),
        input_(nb::borrow(input)),
        reader_(open(preparation.schema, input_of(input), options)) {}

  /// The next block: an array, the parts of a CSR matrix, or None at the end. If `expected` is not
  /// 0, the block has all the rows, which are about that many.
  nb::object read(std::size_t expected) {
    Rows rows;
    // The reader makes room for as many rows as the last block had.
    rows.y = Matrix::unset(expected, 1);
    const bool found = without_gil([&] {
      if (!reader_.read(rows, expected > 0 ? SIZE_MAX : rows_per_block(reader_.schema()))) {
        return false;
      }
      scaler_.apply(rows.x);
      return true;
    });
    if (!found) return nb::none();
    if (auto* const dense = std::get_if<Matrix>(&rows.x)) {
      return nb::cast(to_numpy(std::move(*dense)));
    }
    auto& sparse = std::get<SparseMatrix>(rows.x);
    return nb::make_tuple(to_numpy(std::move(sparse.values)), to_numpy(std::move(sparse.indices)),
                          to_numpy(std::move(sparse.row_starts)), sparse.column_count);
  }

  [[nodiscard]] DataSummary summary() const { return reader_.summary(); }

 private:
  static DataReader open(const Schema& shared, const DataInput& input, const DataOptions& options) {
    // Once the GIL is released, another thread may learn into the preparation.
    return without_gil(
        [&, schema = shared] { return DataReader(input, schema, Reading::features, options); });
  }

  Scaler scaler_;
  nb::object input_;
  DataReader reader_;
};

}  // namespace

void bind_reading(nb::module_& module) {
  nb::class_<DataOptions>(module, "DataOptions")
      .def("__init__", make_data_options, "n_jobs"_a, "target"_a = nb::tuple(),
           "features"_a = nb::tuple(), "ignore"_a = nb::tuple(), "categorical"_a = nb::tuple(),
           "keep"_a = nb::tuple(), "group"_a = nb::tuple(), "missing"_a = nb::tuple(),
           "weight"_a = nb::bytes(""), "no_weight"_a = false, "task"_a = nb::none())
      .def("set_layout", set_layout, "delimiter"_a.none(), "decimal"_a.none(), "thousands"_a.none(),
           "header"_a.none(), "skip_rows"_a, "all_rows"_a, "zero_based"_a)
      .def_rw("grow", &DataOptions::grow)
      .def("set_letter_case", set_letter_case)
      .def("set_time", set_time, "column"_a, "date_order"_a.none());

  module.def("are_classes", [](const VectorArray<double>& targets) {
    return task_of_numbers(span_of(targets)) == Task::classify;
  });

  using Summary = const DataSummary&;
  nb::class_<DataSummary>(module, "DataSummary")
      .def_ro("rows", &DataSummary::rows)
      .def_ro("rows_without_target", &DataSummary::rows_without_target)
      .def_ro("gaps_in_groups", &DataSummary::gaps_in_groups)
      .def_prop_ro("unseen",
                   [](Summary self) { return self.unseen_categories + self.unseen_entries; })
      .def_prop_ro("first_dropped", [](Summary self) { return to_python(self.first_dropped); })
      .def_prop_ro("losses",
                   [](Summary self) {
                     std::vector<std::string> losses;
                     std::ranges::copy_if(self.notes, std::back_inserter(losses), tells_of_loss);
                     return to_python(losses);
                   })
      .def_prop_ro("warnings", [](Summary self) { return to_python(self.warnings); });

  nb::class_<Reader>(module, "Reader")
      .def(nb::init<const Preparation&, nb::handle, const DataOptions&>())
      .def("read", &Reader::read, "expected"_a = 0)
      .def("summary", &Reader::summary);
}

}  // namespace fitlet::python
