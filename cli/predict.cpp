#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <iterator>
#include <memory>
#include <vector>

#include "commands.hpp"
#include "data_arguments.hpp"
#include "data_summary.hpp"
#include "fitlet/error.hpp"
#include "fitlet/evaluate.hpp"
#include "fitlet/files.hpp"
#include "fitlet/metrics.hpp"
#include "outputs.hpp"
#include "report.hpp"

namespace fitlet::cli {
namespace {

struct PredictArguments {
  std::filesystem::path model;
  std::filesystem::path output;
  Asked asked;
  DataArguments data;
  ReportArguments report;
};

void write_predictions(const PredictArguments& arguments, const Model& model,
                       const platform::ByteSink& write) {
  const Schema& schema = model.schema;
  const bool json = arguments.report.json;
  DataReader reader(arguments.data.path, schema, Reading::features, arguments.data.options);
  const bool turn_scores =
      schema.task == Task::classify && first_sorts_last(schema, model.classes());
  std::uint64_t count = 0;
  std::uint64_t clamped = 0;
  UnknownKeys unknown;
  std::string text;
  std::vector<double> values;
  for (Rows rows; reader.read(rows, rows_per_block(schema)); text.clear()) {
    Answers answers = model.answer(rows, arguments.asked);
    unknown.count(answers.predicted, rows);
    if (turn_scores) {
      for (double& score : answers.scores.values()) score = -score;
    }
    clamped += answers.clamped;
    for (std::size_t row = 0; row < answers.predicted.rows(); ++row, ++count) {
      values.clear();
      for (const Matrix* const part :
           {&answers.predicted, &answers.deviations, &answers.leverages}) {
        if (part->rows() > 0) std::ranges::copy(part->row(row), std::back_inserter(values));
      }
      if (json) {
        text += count == 0 ? "{\"predictions\":[" : ",";
        append_json_prediction(schema, values, text);
      } else {
        append_prediction(schema, values, text);
        if (arguments.asked.scores)
          text += fmt::format("\t{}", fmt::join(answers.scores.row(row), "\t"));
        if (arguments.asked.probabilities) {
          text += fmt::format("\t{:.6g}", fmt::join(answers.probabilities.row(row), "\t"));
        }
        text += '\n';
      }
    }
    write(text);
  }
  if (count == 0) throw InvalidInput(arguments.data.path.string() + ": there are no data rows");
  const DataSummary summary = reader.summary();
  if (json) {
    write(model.clamps_inputs() ? fmt::format("],\"clamped\":{}", clamped) : "]");
    if (const std::uint64_t unseen = summary.unseen_categories + summary.unseen_entries; unseen > 0)
      write(fmt::format(",\"unseen_values\":{}", unseen));
    if (unknown.rows > 0) write(fmt::format(",\"unknown_key_rows\":{}", unknown.rows));
    write(fmt::format(",\"rows\":{},\"features\":{},\"seconds\":{}}}\n", count, schema.features,
                      arguments.report.status.seconds()));
  }
  say_data(arguments.report.status, arguments.data.path, summary);
  if (unknown.rows > 0) warn("warning: " + unknown.warning() + ", and predicts nan for those");
  say_clamped(arguments.report.status, clamped);
}

void run(const PredictArguments& arguments) {
  arguments.data.protect_from(arguments.output);
  protect(arguments.model, arguments.output);
  Model model = Model::load(arguments.model);
  model.set_n_jobs(arguments.data.options.n_jobs);
  if (arguments.output.empty() || arguments.output == "-")
    return write_predictions(arguments, model, [](std::string_view text) {
      print(text);
      flush_output();
    });
  claim_output(arguments.output);
  platform::write_atomically(
      arguments.output,
      [&](const platform::ByteSink& write) { write_predictions(arguments, model, write); },
      platform::Durability::in_cache);
}

}  // namespace

void declare_predict(Command& command) {
  const auto arguments = std::make_shared<PredictArguments>();
  command.path("MODEL", "", "A model file", arguments->model).required();
  command.path("-o,--output", "FILE", "Where to write the predictions (default: stdout)",
               arguments->output);
  const Option with_std =
      command.flag("--std", "After a ridge regression's outputs, print their standard deviations",
                   arguments->asked.deviations);
  command.flag("--leverage", "Last of all, print a ridge regression's leverage of the row",
               arguments->asked.leverages);
  Option scores =
      command.flag("--decision", "After the label, print scikit-learn's decision values",
                   arguments->asked.scores);
  Option probabilities = command.flag(
      "--probability", "After the label, print each class's probability, in `fitlet info`'s order",
      arguments->asked.probabilities);
  arguments->data.declare(command, arguments->report.status, false);
  arguments->report.declare(command);
  scores.excludes(with_std).excludes(command.declared("--json"));
  probabilities.excludes(with_std).excludes(command.declared("--json"));
  command.examples(
      "  fitlet predict houses.fitlet for_sale.csv > prices.txt\n"
      "  echo 5.1,3.5,1.4,0.2 | fitlet predict iris.fitlet -");
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace fitlet::cli
