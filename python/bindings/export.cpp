#include "export.hpp"

#include <nanobind/stl/filesystem.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "arrays.hpp"
#include "fitlet/export.hpp"
#include "fitlet/files.hpp"
#include "texts.hpp"
#include "warnings.hpp"

namespace fitlet::python {
namespace {

using namespace nb::literals;

nb::dict export_header(const Model& model, const std::filesystem::path& path,
                       const std::optional<std::string>& name, bool single, bool state) {
  const ExportedModel exported = without_gil([&] {
    ExportedModel made = export_c(model, {name.value_or(export_name_for(path)),
                                          single ? Precision::float32 : Precision::float64, state});
    platform::write_atomically(path, [&](const platform::ByteSink& write) { write(made.header); });
    return made;
  });
  if (!exported.warning.empty()) warn(exported.warning);
  nb::dict sizes;
  for (const auto& [key, bytes] : describe(exported))
    sizes[key.c_str()] = std::get<std::int64_t>(bytes);
  return sizes;
}

using ClassValues = std::variant<std::vector<std::int64_t>, std::vector<double>, Texts>;

nb::bytes onnx_file(const Model& model, bool single, const std::optional<ClassValues>& classes,
                    std::vector<std::int64_t> order) {
  OnnxOptions options{.precision = single ? Precision::float32 : Precision::float64,
                      .class_order = std::move(order)};
  const auto take = [&]<class Values>(const Values& values) {
    if constexpr (std::same_as<Values, Texts>) {
      options.classes = from_python(values);
    } else {
      options.classes = values;
    }
  };
  if (classes) std::visit(take, *classes);
  return to_python(without_gil([&] { return export_onnx(model, options).file; }));
}

void write_file(const std::filesystem::path& path, const nb::bytes& contents) {
  const std::string_view bytes = view_of(contents);
  without_gil([&] {
    platform::write_atomically(path, [&](const platform::ByteSink& write) { write(bytes); });
  });
}

}  // namespace

void bind_export(nb::module_& module) {
  module.def("export_header", export_header, "model"_a, "path"_a, "name"_a.none(), "single"_a,
             "state"_a);
  module.def("onnx_file", onnx_file, "model"_a, "single"_a, "classes"_a.none(), "order"_a);
  module.def("is_onnx_path", is_onnx_path, "path"_a);
  module.def("write_file", write_file, "path"_a, "contents"_a);
}

}  // namespace fitlet::python
