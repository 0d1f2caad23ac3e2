#include "model.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "data/columns.hpp"
#include "data/frame.hpp"
#include "data/text.hpp"
#include "fitlet/model.hpp"
#include "learners/ridge/kinds.hpp"
#include "model/ledger_record.hpp"
#include "model/model_file.hpp"
#include "model/records.hpp"
#include "model/schema_record.hpp"
#include "ridge.hpp"

namespace fitlet::python {
namespace {

using namespace nb::literals;
/// Texts cross as bytes, since a data file's need not be UTF-8.
using Texts = std::vector<nb::bytes>;

/// The steps between a table and a learner.
struct Preparation {
  Schema schema;
  Scaler scaler;
  /// It names the column of weights, for one.
  model::Metadata metadata;
  std::optional<Ledger> ledger;
};

std::string_view view_of(const nb::bytes& text) { return {text.c_str(), text.size()}; }

std::vector<std::string> from_python(const Texts& texts) {
  std::vector<std::string> strings;
  for (const nb::bytes& text : texts) strings.emplace_back(view_of(text));
  return strings;
}

nb::bytes to_python(const std::string& text) { return nb::bytes(text.data(), text.size()); }

nb::bytes to_python(const model::Archive& archive) {
  nb::bytes bytes(nullptr, archive.size());
  archive.write(PyBytes_AsString(bytes.ptr()));
  return bytes;
}

Texts to_python(const std::vector<std::string>& strings) {
  Texts texts;
  for (const std::string& text : strings) texts.push_back(to_python(text));
  return texts;
}

/// The name, the fill and the categories of each column that gives features.
auto inputs_of(const Preparation& self) {
  std::vector<std::tuple<nb::bytes, double, Texts>> inputs;
  for (const Column& column : self.schema.columns) {
    if (!column.gives_features()) continue;
    inputs.emplace_back(to_python(column.name), column.fill, to_python(column.categories));
  }
  return inputs;
}

/// Where a table with these column names, which may be empty, has each input.
std::vector<std::size_t> places_in(const Preparation& self, const Texts& names) {
  return data::match_columns(self.schema, {.source = "X", .names = from_python(names)}, {})
      .features;
}

/// Neighbouring inputs, or one whose values are places among the texts.
using GivenPart = std::pair<TableArray, std::optional<Texts>>;
using Features = nb::ndarray<double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

void prepare(const Preparation& self, const std::vector<GivenPart>& parts, const Features& out) {
  data::FrameParts frame;
  for (const auto& [values, texts] : parts) {
    frame.push_back({python::view_of(values)});
    if (texts) frame.back().texts = from_python(*texts);
  }
  without_gil(
      [&] { data::encode_frame(frame, self.schema, self.scaler, {out.data(), out.size()}); });
}

/// A copy of the learner that a core of any class holds.
Learner learner_of(nb::handle core) {
  if (nb::isinstance<SvmPredictor>(core)) return nb::cast<const SvmPredictor&>(core);
  if (nb::isinstance<FixedPointSvm>(core)) return nb::cast<const FixedPointSvm&>(core);
  if (nb::isinstance<Shared<OnlineRidge>>(core))
    return nb::cast<const Shared<OnlineRidge>&>(core).copy();
  if (nb::isinstance<Shared<OnlineRidgeClassifier>>(core))
    return nb::cast<const Shared<OnlineRidgeClassifier>&>(core).copy();
  return nb::cast<const Shared<OnlineRidgeMultiLabel>&>(core).copy();
}

nb::object core_of(const Model& model) {
  return std::visit(
      []<class Kind>(const Kind& kind) {
        if constexpr (ridge::RidgeKind<Kind>) {
          return nb::cast(Shared<Kind>(kind));
        } else {
          return nb::cast(Kind(kind));
        }
      },
      model.learner);
}

nb::bytes to_state(const Preparation& self) {
  model::Archive archive;
  model::write_schema(self.schema, archive);
  model::write_scaler(self.scaler, archive);
  model::write_metadata(self.metadata, archive);
  model::write_ledger(self.ledger, archive);
  return to_python(archive);
}

void from_state(Preparation& unmade, const nb::bytes& state) {
  const model::Archive archive = model::Archive::parse(view_of(state));
  new (&unmade) Preparation{model::read_schema(archive), model::read_scaler(archive),
                            model::read_metadata(archive), model::read_ledger(archive)};
}

void prepare_for_saving(Model& model, const Preparation* preparation, const Texts& names,
                        const std::optional<Texts>& labels, std::string settings) {
  if (preparation != nullptr) {
    model.schema = preparation->schema;
    model.scaler = preparation->scaler;
    model.metadata = preparation->metadata;
    // The ledger knows classes by their places.
    if (!labels || from_python(*labels) == model.schema.labels) model.ledger = preparation->ledger;
  } else {
    for (std::string& name : from_python(names)) {
      model.schema.columns.push_back({.name = std::move(name), .fill = data::no_number});
    }
  }
  if (labels) model.schema.labels = from_python(*labels);
  model.metadata["python"] = std::move(settings);
}

std::optional<std::string> settings_of(const Model& model) {
  const auto found = model.metadata.find("python");
  return found == model.metadata.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

nb::bytes state_of(Learner learner) {
  return to_python(model::to_archive(Model(std::move(learner))));
}

Learner learner_in(const nb::bytes& state) { return Model::from_bytes(view_of(state)).learner; }

void bind_model(nb::module_& module) {
  using Self = const Preparation&;
  nb::class_<Preparation>(module, "Preparation")
      .def("__getstate__", to_state)
      .def("__setstate__", from_state)
      .def("inputs", inputs_of)
      .def("places_in", places_in, "names"_a)
      .def("prepare", prepare, "parts"_a, "out"_a.noconvert())
      .def("labels", [](Self self) { return to_python(self.schema.labels); })
      .def("offset", [](Self self) { return to_numpy(self.scaler.offset); })
      .def("scale", [](Self self) { return to_numpy(self.scaler.scale); })
      .def_prop_ro("features", [](Self self) { return self.schema.features; })
      .def_prop_ro("first_index", [](Self self) { return self.schema.first_index; });

  module.def("to_numbers", [](const Texts& texts) {
    std::vector<double> numbers;
    for (const nb::bytes& text : texts) numbers.push_back(data::to_number(view_of(text)));
    return to_numpy(std::move(numbers));
  });

  nb::class_<Model>(module, "Model")
      .def_static(
          "load",
          [](const std::filesystem::path& path) {
            return without_gil([&] { return Model::load(path); });
          },
          "path"_a)
      .def(
          "save",
          [](const Model& self, const std::filesystem::path& path) {
            without_gil([&] { self.save(path); });
          },
          "path"_a)
      .def("prepare_for_saving", prepare_for_saving, "preparation"_a.none(), "names"_a,
           "labels"_a.none(), "settings"_a)
      .def("preparation",
           [](const Model& self) {
             return Preparation{self.schema, self.scaler, self.metadata, self.ledger};
           })
      .def_static("of_core", [](nb::handle core) { return Model(learner_of(core)); })
      .def("core", core_of)
      .def("classes",
           [](const Model& self) {
             return to_numpy(std::visit(
                 [](const auto& kind) { return model::shape_of(kind).classes; }, self.learner));
           })
      .def("holds_training_rows", &Model::holds_training_rows)
      .def("settings", settings_of)
      .def_prop_ro("learner", [](const Model& self) { return std::string(self.learner_name()); });
}

}  // namespace fitlet::python
