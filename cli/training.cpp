#include "training.hpp"

#include <fmt/format.h>

#include "data_summary.hpp"
#include "fitlet/evaluate.hpp"
#include "fitlet/files.hpp"
#include "fitlet/model_path.hpp"
#include "fitlet/positive_class.hpp"
#include "fitlet/text.hpp"
#include "outputs.hpp"

namespace fitlet::cli {

Option TrainingArguments::declare_search(Command& command) {
  command.group("Cross-validation, with scaling fitted inside each fold");
  const OptionSpec& cv = option_named("cv");
  const Option folds =
      command.option("--cv", "N", std::string(cv.help), [this](const std::string& text) {
        search.folds.count = static_cast<std::size_t>(parse_integer(text, 2, INT32_MAX));
        searches = true;
      });
  command.option("--scoring", "NAME", help_of("scoring"), [this](const std::string& text) {
    search.scoring = text;
    searches = true;
  });
  command.flag("--no-shuffle", "Take folds in the order of the file",
               [this] { search.folds.shuffle = false; });
  return folds;
}

void TrainingArguments::declare(Command& command) {
  command.group("Options");
  command.path("-o,--output", "MODEL", "Where to save the model", output);
  const Option scored = command.path("--test", "DATA", "Rows to score the model on", test);
  command.path("--test-labels", "FILE", "A second file with the targets of --test", test_labels)
      .needs(scored);
  declare_pos_label(command, pos_label);
  data.declare(command, report.status, true);
  report.declare(command);
}

DataArguments TrainingArguments::test_data() const {
  DataArguments result{test, data.options};
  // The model knows its columns by now, wherever the test file has them.
  result.options.target.clear();
  result.options.ignore.clear();
  result.options.weight.clear();
  result.options.time.clear();
  result.options.labels = test_labels;
  return result;
}

void TrainingArguments::check_paths() const {
  if (test == "-" && data.path == "-") throw UsageError("DATA and --test cannot both be stdin");
  if (!test.empty() && test != "-") platform::require_readable(test);
  if (output.empty()) return;
  data.protect_from(output);
  test_data().protect_from(output);
  claim_model_output(output);
}

Training TrainingArguments::train(LearnerRecipe learner) const {
  Recipe recipe{.learner = std::move(learner), .scale = scale, .pos_label = pos_label};
  if (searches) recipe.search = search;
  recipe.data_read = [this](const Schema& schema, const DataSummary& summary) {
    say_data(report.status, data.path, summary);
    say_schema(report.status, schema);
  };
  return fitlet::train(data.path, recipe, data.options);
}

Training TrainingArguments::go_on_from(const std::filesystem::path& model,
                                       const RidgeRecipe& asked) const {
  Model loaded = Model::load(model);
  data.require_schema(loaded.schema, model);
  loaded.set_n_jobs(data.options.n_jobs);
  Training trained =
      asked.path.empty()
          ? resume(std::move(loaded), data.path, data.options, asked.curve)
          : resume_with_path(std::move(loaded), data.path, asked.path, data.options, asked.curve);
  if (!pos_label.empty()) set_positive_class(trained.model, pos_label);
  say_data(report.status, data.path, trained.summary);
  return trained;
}

Facts score(const Model& model, const DataArguments& data, const Status& status) {
  return report_on(evaluate(model, data.path, data.options), data, status);
}

Facts report_on(const Evaluation& evaluation, const DataArguments& data, const Status& status) {
  say_data(status, data.path, evaluation.summary);
  for (const std::string& warning : evaluation.warnings) warn(warning);
  say_clamped(status, evaluation.clamped);
  return evaluation.facts;
}

void TrainingArguments::finish(const Training& training) const {
  const Model& model = training.model;
  const DataSummary& summary = training.summary;
  for (const std::string& warning : training.warnings) warn(warning);
  Facts facts;
  set_fact(facts, "rows", static_cast<std::int64_t>(summary.rows));
  if (summary.rows_without_target > 0) {
    set_fact(facts, "rows_without_target", static_cast<std::int64_t>(summary.rows_without_target));
  }
  if (summary.missing_cells > 0)
    set_fact(facts, "missing_cells", static_cast<std::int64_t>(summary.missing_cells));
  for (const auto& [name, fact] : training.facts) set_fact(facts, name, fact);
  if (!test.empty()) {
    // The baseline of the test rows takes the place of the training rows'.
    for (const auto& [name, fact] : score(model, test_data(), report.status))
      set_fact(facts, name, fact);
  }
  report.save_and_print(model, output, facts);
}

void declare_pos_label(Command& command, std::string& label) {
  command.option(spelled("pos_label"), "LABEL", help_of("pos_label"),
                 [&label](const std::string& text) { label = text; });
}

Option declare_class_weight(Command& command, std::vector<std::string>& items) {
  return command.list("--class-weight", "A=X,B=Y", help_of("class_weight") + "; or balanced",
                      items);
}

bool parse_class_weights(const std::vector<std::string>& items, NamedWeights& named) {
  if (items == std::vector<std::string>{"balanced"}) return true;
  for (const std::string& item : items) {
    const std::size_t equals = item.rfind('=');
    const double weight = data::to_number(item.substr(equals + 1));
    if (equals == std::string::npos || !option_named("class_weight").range.contains(weight)) {
      throw UsageError(fmt::format("--class-weight has {}, expected balanced or LABEL=WEIGHT",
                                   data::quote(item)));
    }
    named.emplace_back(item.substr(0, equals), weight);
  }
  return false;
}

}  // namespace fitlet::cli
