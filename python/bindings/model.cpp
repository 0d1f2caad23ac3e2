#include "model.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include <limits>

#include "arrays.hpp"
#include "fitlet/positive_class.hpp"
#include "fitlet/preparation.hpp"
#include "fitlet/ridge_kinds.hpp"
#include "fitlet/text.hpp"
#include "shared.hpp"
#include "texts.hpp"

namespace fitlet::python {
namespace {

using namespace nb::literals;

/// Those that learn in place, while other threads may use them.
template <class Kind>
constexpr bool is_shared = ridge::RidgeKind<Kind> || std::same_as<Kind, GroupedRidge>;

/// A copy of the learner that a core of any class holds.
template <std::size_t index = 0>
Learner learner_of(nb::handle core) {
  using Kind = std::variant_alternative_t<index, Learner>;
  using Core = std::conditional_t<is_shared<Kind>, Shared<Kind>, Kind>;
  if constexpr (index + 1 < std::variant_size_v<Learner>) {
    if (!nb::isinstance<Core>(core)) return learner_of<index + 1>(core);
  }
  if constexpr (is_shared<Kind>) {
    return nb::cast<const Core&>(core).copy();
  } else {
    return nb::cast<const Core&>(core);
  }
}

nb::object core_of(const Model& model) {
  return std::visit(
      []<class Kind>(const Kind& kind) {
        if constexpr (is_shared<Kind>) {
          return nb::cast(Shared<Kind>(kind));
        } else {
          return nb::cast(Kind(kind));
        }
      },
      model.learner);
}

/// Describes a learner that was fitted on features as they are, and so has no fills.
void name_columns(Model& model, const Texts& features, const Texts& targets, const Texts& labels) {
  Schema& schema = model.schema;
  for (std::string& name : from_python(features)) {
    schema.columns.push_back(
        {.name = std::move(name), .fill = std::numeric_limits<double>::quiet_NaN()});
  }
  for (std::string& name : from_python(targets)) {
    schema.targets.push_back(schema.columns.size());
    schema.columns.push_back({.name = std::move(name), .role = ColumnRole::target});
  }
  schema.labels = from_python(labels);
}

/// The name, the role, the fill and the categories of each column.
auto columns_of(const Preparation& self) {
  std::vector<std::tuple<nb::bytes, std::string, double, Texts>> columns;
  columns.reserve(self.schema.columns.size());
  for (const Column& column : self.schema.columns) {
    columns.emplace_back(to_python(column.name),
                         role_names.at(static_cast<std::size_t>(column.role)), column.fill,
                         to_python(column.categories));
  }
  return columns;
}

void bind_preparation(nb::module_& module) {
  using Self = const Preparation&;
  nb::class_<Preparation>(module, "Preparation")
      .def("__getstate__", [](Self self) { return to_python(self.to_bytes()); })
      .def("__setstate__",
           [](Preparation& unmade, const nb::bytes& state) {
             new (&unmade) Preparation(Preparation::from_bytes(view_of(state)));
           })
      .def("copy", [](Self self) { return self; })
      .def("columns", columns_of)
      .def("feature_columns",
           [](Self self, const Texts& names) { return self.feature_columns(from_python(names)); })
      .def("feature_names", [](Self self) { return to_python(self.schema.feature_names()); })
      .def("labels", [](Self self) { return to_python(self.schema.labels); })
      .def("offset", [](Self self) { return to_numpy(self.scaler.offset); })
      .def("scale", [](Self self) { return to_numpy(self.scaler.scale); })
      .def("targets", [](Self self) { return self.schema.targets; })
      .def("key_places", [](Self self) { return self.schema.keys; })
      .def("metadata",
           [](Self self, const std::string& key) -> std::optional<nb::bytes> {
             const auto found = self.metadata.find(key);
             if (found == self.metadata.end()) return std::nullopt;
             return to_python(found->second);
           })
      .def("options",
           [](Self self) {
             std::vector<std::pair<nb::bytes, Fact>> options;
             for (const auto& [name, value] : remembered_options(self.metadata))
               options.emplace_back(to_python(name), value);
             return options;
           })
      .def("marks", [](Self self) { return to_python(self.schema.missing); })
      .def_prop_ro(
          "scaling",
          [](Self self) { return scaling_names.at(static_cast<std::size_t>(self.scaler.scaling)); })
      .def_prop_ro("letter_case",
                   [](Self self) {
                     return letter_case_names.at(static_cast<std::size_t>(self.schema.letter_case));
                   })
      .def_prop_ro("features", [](Self self) { return self.schema.features; })
      .def_prop_ro("has_marks", [](Self self) { return !self.schema.missing.empty(); })
      .def_prop_ro("first_index", [](Self self) { return self.schema.first_index; });
}

}  // namespace

nb::bytes state_of(Learner learner) {
  nb::bytes state;
  Model(std::move(learner)).to_bytes([&](std::size_t size) {
    state = nb::bytes(nullptr, size);
    return PyBytes_AsString(state.ptr());
  });
  return state;
}

Learner learner_in(const nb::bytes& state) { return Model::from_bytes(view_of(state)).learner; }

void bind_model(nb::module_& module) {
  bind_preparation(module);
  module.def("to_numbers", [](const Texts& texts) {
    std::vector<double> numbers;
    for (const nb::bytes& text : texts) numbers.push_back(data::to_number(view_of(text)));
    return to_numpy(std::move(numbers));
  });
  module.def("positive_place",
             [](const Texts& labels, const std::vector<double>& totals, const nb::bytes& named) {
               return positive_place(from_python(labels), totals, from_python(named));
             });

  nb::class_<Model>(module, "Model")
      .def_static("load",
                  [](const std::filesystem::path& path) {
                    return without_gil([&] { return Model::load(path); });
                  })
      .def_static("of_core", [](nb::handle core) { return Model(learner_of(core)); })
      .def("save", [](const Model& self,
                      const std::filesystem::path& path) { without_gil([&] { self.save(path); }); })
      .def("core", core_of)
      .def("preparation", Preparation::of)
      .def("set_preparation",
           [](Model& self, Preparation preparation, const Texts& classes) {
             std::move(preparation).give_to(self, from_python(classes));
           })
      .def("name_columns", name_columns, "features"_a, "targets"_a, "labels"_a)
      .def("set_metadata", [](Model& self, const std::string& key,
                              std::string text) { self.metadata[key] = std::move(text); })
      .def("add_scaler",
           [](Model& self, std::vector<double> offset, std::vector<double> scale, bool minmax) {
             self.scaler = self.scaler.followed_by({minmax ? Scaling::minmax : Scaling::standard,
                                                    std::move(offset), std::move(scale)});
             validate(self);
           })
      .def("classes", [](const Model& self) { return to_numpy(self.classes()); })
      .def("positive_class",
           [](const Model& self) { return to_python(self.schema.label_of(positive_class(self))); })
      .def(
          "set_positive_class",
          [](Model& self, const nb::bytes& label) { set_positive_class(self, from_python(label)); })
      .def("holds_training_rows", &Model::holds_training_rows);
}

}  // namespace fitlet::python
