#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "fitlet/model.hpp"

namespace fitlet {

enum class Precision : std::uint8_t { float64, float32 };

/// Indexed by the enumerators' values.
inline constexpr std::array<std::string_view, 2> precision_names = {"double", "float"};

struct ExportOptions {
  /// Begins every name in the header: model_predict(), MODEL_INPUTS.
  std::string name = "model";
  /// The C type to compute in. A model in integers uses those, whatever this is.
  Precision precision = Precision::float64;
  /// Also write what a ridge model needs to go on learning as an embedded::OnlineRidge.
  bool state = false;
};

struct ExportedModel {
  std::string header;
  /// The tables that prediction reads, to the byte, and an allowance for its code. It leaves out
  /// libm and any software floating point.
  std::size_t flash_bytes = 0;
  /// Those tables alone.
  std::size_t table_bytes = 0;
  /// The arrays that a prediction keeps on the stack, and an allowance for its frames.
  std::size_t ram_bytes = 0;
  /// More flash, if the program uses them: names and labels, the test vectors, and the state.
  std::size_t text_bytes = 0;
  std::size_t self_test_bytes = 0;
  std::size_t state_bytes = 0;
  /// How to give categories that are numbers, if there are any.
  std::string warning{};
};

/// The model as a C99 header that needs only libm; docs/export.md has its interface.
///
/// Throws InvalidInput for a precomputed kernel or groups, and if the precision cannot hold the
/// model: a number is beyond its range, or a score would be off by more than 0.1% of its spread.
[[nodiscard]] ExportedModel export_c(const Model& model, const ExportOptions& options = {});

/// The ExportOptions::name that suits a header's path: "tumour_model" for "out/Tumour-model.h".
[[nodiscard]] std::string export_name_for(const std::filesystem::path& path);

/// The sizes, to show.
[[nodiscard]] Facts describe(const ExportedModel& exported);

using OnnxClasses =
    std::variant<std::vector<std::int64_t>, std::vector<double>, std::vector<std::string>>;

struct OnnxOptions {
  /// The type of the numbers that go in and come out. With float, the graph also computes in it,
  /// unless that would change the scores or the model is grouped or in integers.
  Precision precision = Precision::float64;
  /// What the output "label" is for each of Model::classes(). By default these are the labels as
  /// numbers, if they all are, and otherwise as texts.
  std::optional<OnnxClasses> classes{};
  /// The place among those of the class in each column of the probabilities and the scores. Empty
  /// keeps their order.
  std::vector<std::int64_t> class_order{};
};

struct OnnxModel {
  /// The bytes of a ModelProto, as an .onnx file has them.
  std::string file;
  std::vector<std::string> inputs;
  std::vector<std::string> outputs;
  Precision computes_in = Precision::float64;
};

/// The model in ONNX's standard operators; docs/deploy.md has its inputs and outputs.
///
/// Throws InvalidInput for a precomputed kernel, for text that is not UTF-8, for a model beyond the
/// format's 2 GB, and if the precision would move a score by more than 0.1% of its spread.
[[nodiscard]] OnnxModel export_onnx(const Model& model, const OnnxOptions& options = {});

/// Whether an export has training rows in it: support vectors, or a `state` that gives rows back.
[[nodiscard]] bool export_holds_training_rows(const Model& model, bool state = false);

/// Whether the name ends with ".onnx", in any letter case.
[[nodiscard]] bool is_onnx_path(const std::filesystem::path& path);

[[nodiscard]] Facts describe(const OnnxModel& exported);

}  // namespace fitlet
