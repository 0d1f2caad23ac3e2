#include <algorithm>
#include <memory>

#include "commands.hpp"
#include "fitlet/positive_class.hpp"
#include "training.hpp"

namespace fitlet::cli {
namespace {

struct ScoreArguments {
  std::filesystem::path model;
  std::string pos_label;
  DataArguments data;
  ReportArguments report;
};

void run(const ScoreArguments& arguments) {
  const Status& status = arguments.report.status;
  Model model = Model::load(arguments.model);
  model.set_n_jobs(arguments.data.options.n_jobs);
  if (!arguments.pos_label.empty()) set_positive_class(model, arguments.pos_label);
  Facts facts = score(model, arguments.data, status);
  const Fact rows = std::ranges::find(facts, "test_rows", &Facts::value_type::first)->second;
  facts.insert(facts.begin(),
               {{"rows", rows}, {"features", static_cast<std::int64_t>(model.schema.features)}});
  set_fact(facts, "seconds", status.seconds());
  arguments.report.print(facts);
}

}  // namespace

void declare_score(Command& command) {
  const auto arguments = std::make_shared<ScoreArguments>();
  command.path("MODEL", "", "A model file", arguments->model).required();
  declare_pos_label(command, arguments->pos_label);
  arguments->data.declare(command, arguments->report.status, false);
  arguments->report.declare(command);
  command.examples("  fitlet score houses.fitlet sold.csv --json");
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace fitlet::cli
