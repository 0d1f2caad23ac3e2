#include <memory>

#include "commands.hpp"
#include "data_arguments.hpp"
#include "data_summary.hpp"
#include "fitlet/error.hpp"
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
  claim_output(arguments.output);
  Model model = Model::load(arguments.model);
  require_online(model);
  model.set_n_jobs(data.options.n_jobs);
  DataReader reader = weighted_reader(model, data.path, Reading::labelled, data.options);
  for (Rows rows; reader.read(rows, rows_per_block(model.schema));) {
    // A selection drops categories that the model did learn.
    if (const std::string unseen = reader.summary().first_dropped;
        !unseen.empty() && !model.schema.narrowed) {
      throw InvalidInput(unseen +
                         ", so it cannot unlearn this row\n"
                         "  hint: if it learned the row without that value, leave the value out");
    }
    unlearn(model, rows);
  }
  if (reader.summary().rows == 0) throw InvalidInput(data.path.string() + ": no row has a target");
  say_data(arguments.report.status, data.path, reader.summary());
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
  command.examples("  fitlet unlearn houses.fitlet withdrawn.csv -o houses.fitlet");
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace fitlet::cli
