#include "grouped.hpp"

#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <functional>
#include <optional>

#include "arrays.hpp"
#include "fitlet/grouped_ridge.hpp"
#include "floats.hpp"
#include "keys.hpp"
#include "model.hpp"
#include "path.hpp"
#include "row_buffer.hpp"
#include "shared.hpp"
#include "texts.hpp"

namespace fitlet::python {
namespace {

using namespace nb::literals;
using SharedGroups = Shared<GroupedRidge>;
using Numbers = VectorArray<double>;

/// Binds learn(learner, x, y, keys, weights, times).
template <class Learn>
auto on_block(const Learn& learn) {
  return [learn](SharedGroups& self, nb::handle x, const Numbers& y, const Keys& keys,
                 const std::optional<Numbers>& weights, const TimeArray& times) {
    const Samples rows = samples_of(x);
    const auto call = [&] {
      return self.write_without_gil([&](GroupedRidge& learner) {
        return learn(learner, rows, span_of(y), GroupKeys(keys),
                     weights ? span_of(*weights) : std::span<const double>(), times_of(times));
      });
    };
    using Result = decltype(call());
    if constexpr (std::is_void_v<Result>) {
      call();
    } else if constexpr (requires(Result both) { both.second; }) {
      auto [predicted, deviations] = call();
      return std::pair(to_numpy(std::move(predicted)), to_numpy(std::move(deviations)));
    } else {
      return to_numpy(call());
    }
  };
}

/// Binds a method that learns a block, and takes no times.
template <auto method>
auto on_untimed_block() {
  return on_block(
      [](GroupedRidge& learner, const Samples& x, std::span<const double> y, const GroupKeys& keys,
         std::span<const double> weights,
         std::span<const Time> /*times*/) { return (learner.*method)(x, y, keys, weights); });
}

template <std::vector<double> (GroupedRidge::*method)(const Samples&, const GroupKeys&) const>
NumpyArray<double> on_rows(const SharedGroups& self, nb::handle x, const Keys& keys) {
  const Samples rows = samples_of(x);
  return to_numpy(self.read_without_gil(
      [&](const GroupedRidge& learner) { return (learner.*method)(rows, keys); }));
}

template <auto method>
auto by_group(const SharedGroups& self) {
  return to_numpy(self.read_without_gil(std::mem_fn(method)));
}

// The methods for one row return None or False for arguments that Python must convert first.

template <auto method>
std::optional<double> on_row(const SharedGroups& self, nb::handle x, nb::handle group) {
  const RowBuffer row(x);
  const std::optional<GroupKey> key = key_in(group);
  if (!row || !key) return std::nullopt;
  return self.read(
      [&](const GroupedRidge& learner) { return (learner.*method)(row.values(), *key); });
}

bool learn_one(SharedGroups& self, nb::handle x, nb::handle y, nb::handle group,
               std::optional<double> weight) {
  const RowBuffer row(x);
  const std::optional<GroupKey> key = key_in(group);
  double target = 0.0;
  if (!row || !key || !nb::try_cast(y, target)) return false;
  self.write([&](GroupedRidge& learner) {
    learner.learn_one(row.values(), target, *key, weight.value_or(1.0));
  });
  return true;
}

/// `empty` is numpy.empty, which makes a small array in half the time that to_numpy() takes.
nb::object bounds(const SharedGroups& self, nb::handle x, nb::handle width, nb::handle empty) {
  const RowBuffer row(x);
  const bool one_width = PyFloat_Check(width.ptr());
  const double only = one_width ? value_of_float(width) : 0.0;
  const RowBuffer widths(one_width ? nb::handle(Py_None) : width);
  if (!row || !(one_width || widths)) return nb::none();
  nb::object scores = empty(self.read(std::mem_fn(&GroupedRidge::groups)));
  const RowBuffer out(scores, PyBUF_WRITABLE);
  self.read([&](const GroupedRidge& learner) {
    learner.bounds(row.values(), one_width ? std::span(&only, 1) : widths.values(), out.values());
  });
  return scores;
}

/// For each part of the keys: an array if all are numbers, and otherwise a list of bytes.
nb::list key_columns(const SharedGroups& self) {
  std::vector<KeyColumn> columns = self.read_without_gil(std::mem_fn(&GroupedRidge::key_columns));
  nb::list all;
  for (KeyColumn& column : columns) {
    if (auto* const numbers = std::get_if<std::vector<std::int64_t>>(&column)) {
      all.append(to_numpy(std::move(*numbers)));
    } else {
      all.append(to_python(std::get<std::vector<std::string>>(column)));
    }
  }
  return all;
}

/// Makes the learner one new shard, which differs from an equal one that has another label.
void rename(SharedGroups& self, std::uint64_t label) {
  self.write([&](GroupedRidge& learner) {
    Lineage lineage;
    lineage.name_by_weights(learner.coef().values(), learner.intercept(), learner.rows_seen(),
                            label + learner.lineage().name());
    learner.set_lineage(std::move(lineage));
  });
}

/// A copy, from which another model may grow.
SharedGroups branch(const SharedGroups& self) {
  GroupedRidge copy = self.copy();
  Lineage lineage = copy.lineage();
  lineage.branch();
  copy.set_lineage(std::move(lineage));
  return SharedGroups(std::move(copy));
}

}  // namespace

void bind_grouped(nb::module_& module) {
  nb::class_<SharedGroups> type(module, "GroupedRidge");
  const auto bind_learning = [&](const char* name, auto function) {
    type.def(name, function, "x"_a, "y"_a, "keys"_a, "weights"_a.none(), "times"_a);
  };
  bind_learning("partial_fit", on_block(std::mem_fn(&GroupedRidge::partial_fit)));
  bind_learning("path", on_block(std::mem_fn(&GroupedRidge::path)));
  bind_learning("prequential", on_untimed_block<&GroupedRidge::prequential>());
  bind_learning("prequential_with_std", on_untimed_block<&GroupedRidge::prequential_with_std>());
  type.def("__init__",
           [](SharedGroups* self, std::size_t features, const RidgeOptions& options,
              bool adaptive_std) {
             new (self) SharedGroups(GroupedRidge(features, options, adaptive_std));
           })
      .def("add_groups",
           [](SharedGroups& self, const Keys& keys) {
             self.write_without_gil([&](GroupedRidge& learner) { learner.add_groups(keys); });
           })
      .def("learn_one", learn_one, "x"_a.none(), "y"_a.none(), "group"_a.none(), "weight"_a.none())
      .def("predict_one", on_row<&GroupedRidge::predict_one>, "x"_a.none(), "group"_a.none())
      .def("predict_one_std", on_row<&GroupedRidge::predict_one_std>, "x"_a.none(),
           "group"_a.none())
      .def("bounds", bounds)
      .def("predict", on_rows<&GroupedRidge::predict>)
      .def("predict_std", on_rows<&GroupedRidge::predict_std>)
      .def("leverage", on_rows<&GroupedRidge::leverage>)
      .def("leverage_by_group",
           [](const SharedGroups& self, nb::handle x) {
             const Samples rows = samples_of(x);
             return to_numpy(self.read_without_gil(
                 [&](const GroupedRidge& learner) { return learner.leverage(rows); }));
           })
      .def("sample_coef",
           [](const SharedGroups& self, std::size_t size, std::uint64_t seed, double noise_std) {
             return to_numpy(self.read_without_gil([&](const GroupedRidge& learner) {
               return learner.sample_coef(size, seed, noise_std);
             }));
           })
      .def("coef", by_group<&GroupedRidge::coef>)
      .def("intercept", by_group<&GroupedRidge::intercept>)
      .def("noise_std", by_group<&GroupedRidge::noise_std>)
      .def("coef_std", by_group<&GroupedRidge::coef_std>)
      .def("covariance", by_group<&GroupedRidge::covariance>)
      .def("group_rows", by_group<&GroupedRidge::group_rows>)
      .def("key_columns", key_columns)
      .def("model_of",
           [](const SharedGroups& self, const nb::bytes& key) {
             const std::string_view text = view_of(key);
             return self.read(
                 [&](const GroupedRidge& learner) -> std::optional<Shared<OnlineRidge>> {
                   const std::optional<std::size_t> group = learner.find(text);
                   return group ? std::optional(Shared(learner.group(*group))) : std::nullopt;
                 });
           })
      .def("merge",
           [](SharedGroups& self, const SharedGroups& other, bool same_start) {
             const GroupedRidge theirs = other.copy();
             self.write_without_gil(
                 [&](GroupedRidge& learner) { learner.merge(theirs, same_start); });
           })
      .def("rename", rename)
      .def("set_n_jobs",
           [](SharedGroups& self, int n_jobs) {
             self.write([&](GroupedRidge& learner) { learner.set_n_jobs(n_jobs); });
           })
      .def("options",
           [](const SharedGroups& self) {
             return self.read([](const GroupedRidge& learner) { return learner.options(); });
           })
      .def("adaptive_std",
           [](const SharedGroups& self) {
             return self.read(std::mem_fn(&GroupedRidge::adaptive_std));
           })
      .def("features",
           [](const SharedGroups& self) { return self.read(std::mem_fn(&GroupedRidge::features)); })
      .def("copy", branch)
      .def("__getstate__", [](const SharedGroups& self) { return state_of(self.copy()); })
      .def("__setstate__", [](SharedGroups& self, const nb::bytes& state) {
        new (&self) SharedGroups(std::get<GroupedRidge>(learner_in(state)));
      });
}

}  // namespace fitlet::python
