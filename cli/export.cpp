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

void run(ExportArguments& arguments) {
  if (arguments.output == "-") throw UsageError("--output must be a file; stdout has the report");
  protect(arguments.model, arguments.output);
  claim_output(arguments.output);
  ExportOptions& options = arguments.options;
  if (options.name.empty()) options.name = export_name_for(arguments.output);
  const ExportedModel exported = export_c(Model::load(arguments.model), options);
  Facts facts = describe(exported);
  facts.emplace(facts.begin(), "name", options.name);
  platform::write_atomically(
      arguments.output, [&](const platform::ByteSink& write) { write(exported.header); },
      platform::Durability::on_disk,
      [&] {
        arguments.report.print(facts);
        flush_output();
      });
  arguments.report.status.say("saved " + arguments.output.string());
}

}  // namespace

void declare_export(Command& command) {
  const auto arguments = std::make_shared<ExportArguments>();
  ExportOptions& options = arguments->options;
  command.path("MODEL", "", "A model file", arguments->model).required();
  command.path("-o,--output", "HEADER", "The C header to write", arguments->output).required();
  command.option("--name", "NAME", "Begins each name in the header (default: the header's own)",
                 [&options](const std::string& text) { options.name = text; });
  command.choice("--precision", "The type to compute in, unless the model is in fixed point",
                 options.precision, precision_names);
  command.flag("--state", "Add what a ridge model needs to go on learning on the device",
               options.state);
  arguments->report.declare(command);
  command.examples(
      "  fitlet export tumours.fitlet -o model.h\n"
      "  fitlet export demand.fitlet -o demand.h --precision float --state");
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace fitlet::cli
