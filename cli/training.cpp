#include "training.hpp"

#include "evaluation.hpp"
#include "fitlet/files.hpp"
#include "outputs.hpp"

namespace fitlet::cli {

void TrainingArguments::declare(Command& command) {
  command.group("Options");
  command.path("-o,--output", "MODEL", "Where to save the model", output);
  const Option scored = command.path("--test", "DATA", "Rows to score the model on", test);
  command.path("--test-labels", "FILE", "A second file with the targets of --test", test_labels)
      .needs(scored);
  data.declare(command, report.status, true);
  report.declare(command);
}

DataArguments TrainingArguments::test_data() const {
  DataArguments result{test, data.options};
  // The model knows its columns by now, wherever the test file has them.
  result.options.target.clear();
  result.options.ignore.clear();
  result.options.weight.clear();
  result.options.labels = test_labels;
  return result;
}

void TrainingArguments::check_paths() const {
  if (test == "-" && data.path == "-") throw UsageError("DATA and --test cannot both be stdin");
  if (output == "-") throw UsageError("--output must be a file; stdout has the report");
  if (!test.empty() && test != "-") platform::require_readable(test);
  if (output.empty()) return;
  data.protect_from(output);
  test_data().protect_from(output);
  claim_output(output);
}

void TrainingArguments::finish(const Model& model, const DataSummary& summary,
                               const Facts& more) const {
  Facts facts;
  set_fact(facts, "rows", static_cast<std::int64_t>(summary.rows));
  if (summary.rows_without_target > 0) {
    set_fact(facts, "rows_without_target", static_cast<std::int64_t>(summary.rows_without_target));
  }
  if (summary.missing_cells > 0)
    set_fact(facts, "missing_cells", static_cast<std::int64_t>(summary.missing_cells));
  for (const auto& [name, fact] : more) set_fact(facts, name, fact);
  if (!test.empty()) evaluate(model, test_data(), report.status, facts);
  report.save_and_print(model, output, facts);
}

}  // namespace fitlet::cli
