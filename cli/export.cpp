#include "fitlet/export.hpp"

#include <memory>

#include "commands.hpp"
#include "fitlet/files.hpp"
#include "outputs.hpp"
#include "report.hpp"

namespace fitlet::cli {
namespace {

struct ExportArguments {
  std::filesystem::path model;
  std::filesystem::path output;
  ExportOptions options{.name = ""};
  ReportArguments report;
};

/// The file's bytes, and what to report.
std::pair<std::string, Facts> export_model(const Model& model, const ExportArguments& arguments) {
  ExportOptions options = arguments.options;
  if (is_onnx_path(arguments.output)) {
    const OnnxModel exported = export_onnx(model, {.precision = options.precision});
    return {exported.file, describe(exported)};
  }
  if (options.name.empty()) options.name = export_name_for(arguments.output);
  const ExportedModel exported = export_c(model, options);
  if (!exported.warning.empty()) warn(exported.warning);
  Facts facts = describe(exported);
  facts.emplace(facts.begin(), "name", options.name);
  return {exported.header, facts};
}

void run(const ExportArguments& arguments) {
  if (arguments.output == "-") throw UsageError("--output must be a file; stdout has the report");
  if (is_onnx_path(arguments.output) &&
      (arguments.options.state || !arguments.options.name.empty())) {
    throw UsageError("--name and --state are for a C header, and not for ONNX");
  }
  protect(arguments.model, arguments.output);
  claim_output(arguments.output);
  const Model model = Model::load(arguments.model);
  const auto exported = export_model(model, arguments);
  platform::write_atomically(
      arguments.output, [&](const platform::ByteSink& write) { write(exported.first); },
      platform::Durability::on_disk,
      [&] {
        arguments.report.print(exported.second);
        flush_output();
      });
  arguments.report.status.say("saved " + arguments.output.string());
  if (export_holds_training_rows(model, arguments.options.state))
    say_rows_held(arguments.report.status, model, arguments.output);
}

}  // namespace

void declare_export(Command& command) {
  const auto arguments = std::make_shared<ExportArguments>();
  ExportOptions& options = arguments->options;
  command.path("MODEL", "", "A model file", arguments->model).required();
  command
      .path("-o,--output", "FILE", "The C header to write, or ONNX if it ends with .onnx",
            arguments->output)
      .required();
  command.option("--name", "NAME", "Begins each name in the header (default: the header's own)",
                 [&options](const std::string& text) { options.name = text; });
  command.choice("--precision", "The type of the numbers; a header in integers has none",
                 options.precision, precision_names);
  command.flag("--state", "Add what a ridge model needs to go on learning on the device",
               options.state);
  arguments->report.declare(command);
  command.examples(
      "  fitlet export tumours.fitlet -o model.h\n"
      "  fitlet export tumours.fitlet -o tumours.onnx\n"
      "  fitlet export demand.fitlet -o demand.h --precision float --state");
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace fitlet::cli
