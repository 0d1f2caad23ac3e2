#include <memory>

#include "commands.hpp"
#include "data_arguments.hpp"
#include "data_summary.hpp"
#include "fitlet/online_model.hpp"
#include "outputs.hpp"
#include "report.hpp"

namespace fitlet::cli {
namespace {

struct UnlearnArguments {
  std::filesystem::path model;
  std::filesystem::path output;
  DataArguments data;
  ReportArguments report;
};

void run(UnlearnArguments& arguments) {
  const DataArguments& data = arguments.data;
  data.protect_from(arguments.output);
  claim_model_output(arguments.output);
  Model model = Model::load(arguments.model);
  model.set_n_jobs(data.options.n_jobs);
  say_data(arguments.report.status, data.path, unlearn(model, data.path, data.options));
  arguments.report.save_and_print(model, arguments.output);
}

}  // namespace

void declare_unlearn(Command& command) {
  const auto arguments = std::make_shared<UnlearnArguments>();
  command.path("MODEL", "", "A ridge model that has learned these rows", arguments->model)
      .required();
  command
      .path("-o,--output", "MODEL", "Where to save the model of the other rows", arguments->output)
      .required();
  arguments->data.declare_weight(command);
  arguments->data.declare(command, arguments->report.status, false);
  arguments->report.declare(command);
  command.examples(
      "  fitlet unlearn houses.fitlet withdrawn.csv -o houses.fitlet\n\n"
      "A model cannot prove that it ever learned a row. One that it did not learn, or that is "
      "taken\n"
      "out twice, is not always refused, and then leaves a wrong model.");
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace fitlet::cli
