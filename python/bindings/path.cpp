#include "path.hpp"

#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/vector.h>

#include <cmath>

#include "fitlet/error.hpp"
#include "fitlet/model_path.hpp"
#include "fitlet/time_text.hpp"
#include "shared.hpp"
#include "table.hpp"
#include "texts.hpp"

namespace fitlet::python {
namespace {

using namespace nb::literals;
using OptionalWeights = std::optional<VectorArray<double>>;

/// Dates as two columns. None is a missing one.
NumpyArray<double> parse_dates(const std::vector<std::optional<std::string>>& texts,
                               std::optional<bool> day_first) {
  std::optional<DateOrder> order;
  if (day_first) order = *day_first ? DateOrder::dmy : DateOrder::mdy;
  Matrix times(texts.size(), 2, std::nan(""));
  for (std::size_t row = 0; row < texts.size(); ++row) {
    const std::string text = texts[row].value_or("");
    if (text.empty()) continue;
    try {
      const Time time = parse_date(text, order);
      times(row, 0) = time.high;
      times(row, 1) = time.low;
    } catch (const InvalidInput& error) {
      const std::string_view message = error.what();
      throw InvalidInput(
          fmt::format("times[{}] {}\n  hint: write it like 2021-03-04 09:30:00, or convert the "
                      "times with pandas.to_datetime",
                      row, message.substr(0, message.find('\n'))));
    }
  }
  return to_numpy(std::move(times));
}

std::span<const double> given(const OptionalWeights& weights) {
  return weights ? span_of(*weights) : std::span<const double>();
}

}  // namespace

std::span<const Time> times_of(const TimeArray& times) {
  static_assert(sizeof(Time) == 2 * sizeof(double));
  return {reinterpret_cast<const Time*>(times.data()), times.shape(0)};
}

PathArrays to_numpy(RidgePath path) {
  return {to_numpy(std::move(path.coef)), to_numpy(std::move(path.intercept)),
          to_numpy(std::move(path.predicted))};
}

nb::object time_window_of(const RidgeOptions& options) {
  const auto [span, dated] = options.time_window;
  if (span == 0.0) return nb::none();
  return dated ? nb::cast(fmt::format("{}s", span)) : nb::cast(span);
}

void set_time_window(RidgeOptions& options, nb::handle window) {
  try {
    options.time_window = parse_time_window(nb::str(window).c_str());
  } catch (const InvalidOption& error) {
    throw InvalidOption(fmt::format("time_window {}", error.what()));
  }
}

void bind_path(nb::module_& module) {
  module.def("parse_dates", parse_dates, "texts"_a, "day_first"_a = nb::none());
  module.def(
      "path",
      [](Shared<OnlineRidge>& self, nb::handle x, const TableArray& y,
         const OptionalWeights& weights, const TimeArray& times) {
        const Samples rows = samples_of(x);
        return to_numpy(self.write_without_gil([&](OnlineRidge& learner) {
          return learner.path(rows, view_of(y), given(weights), times_of(times));
        }));
      },
      "ridge"_a, "x"_a, "y"_a, "weights"_a.none(), "times"_a);
  module.def(
      "partial_fit_at",
      [](Shared<OnlineRidge>& self, nb::handle x, const TableArray& y,
         const OptionalWeights& weights, const TimeArray& times) {
        const Samples rows = samples_of(x);
        self.write_without_gil([&](OnlineRidge& learner) {
          learner.partial_fit_at(times_of(times), rows, view_of(y), given(weights));
        });
      },
      "ridge"_a, "x"_a, "y"_a, "weights"_a.none(), "times"_a);
  nb::class_<ModelPath>(module, "ModelPath")
      .def_ro("training", &ModelPath::training)
      .def("take_arrays", [](ModelPath& self) { return to_numpy(std::move(self.path)); })
      .def("times", [](const ModelPath& self) { return to_python(self.times); })
      .def("groups", [](const ModelPath& self) { return to_python(self.groups); });
  module.def("path_of_recipe",
             [](const Recipe& recipe, nb::handle rows, const DataOptions& options) {
               const DataInput input = input_of(rows);
               return without_gil([&] { return path(input, recipe, options); });
             });
  // This uses the model up.
  module.def("path_of_model", [](Model& model, nb::handle rows, const DataOptions& options,
                                 const TimeArray& times) {
    const DataInput input = input_of(rows);
    return without_gil([&] { return path(std::move(model), input, options, times_of(times)); });
  });
}

}  // namespace fitlet::python
