#include <memory>

#include "commands.hpp"
#include "fitlet/error.hpp"
#include "fitlet/online_model.hpp"
#include "outputs.hpp"
#include "report.hpp"

namespace fitlet::cli {
namespace {

struct MergeArguments {
  std::vector<std::filesystem::path> models;
  std::filesystem::path output;
  ReportArguments report;
};

void run(const MergeArguments& arguments) {
  if (arguments.models.size() < 2) throw UsageError("merge needs two models or more");
  claim_output(arguments.output);
  Model merged = Model::load(arguments.models.front());
  for (const std::filesystem::path& path : std::span(arguments.models).subspan(1)) {
    const Model other = Model::load(path);
    try {
      merge(merged, other);
    } catch (const InvalidInput& error) {
      throw InvalidInput(arguments.models.front().string() + " and " + path.string() + ": " +
                         error.what());
    }
  }
  arguments.report.save_and_print(merged, arguments.output);
}

}  // namespace

void declare_merge(Command& command) {
  const auto arguments = std::make_shared<MergeArguments>();
  command.paths("MODELS", "Ridge models that have learned separate rows", arguments->models)
      .required();
  command
      .path("-o,--output", "MODEL", "Where to save the model of all those rows", arguments->output)
      .required();
  arguments->report.declare(command);
  command.examples("  fitlet merge north.fitlet south.fitlet -o all.fitlet");
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace fitlet::cli
