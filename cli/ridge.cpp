#include <algorithm>
#include <memory>
#include <optional>

#include "commands.hpp"
#include "training.hpp"

namespace fitlet::cli {
namespace {

struct RidgeArguments {
  TrainingArguments training;
  RidgeOptions options;
};

Learner make_learner(const Schema& schema, const RidgeOptions& options) {
  if (schema.task == Task::regress) return OnlineRidge(schema.features, schema.outputs, options);
  if (schema.task == Task::multilabel)
    return OnlineRidgeMultiLabel(schema.features, schema.outputs, options);
  OnlineRidgeClassifier classifier(schema.features, options);
  for (int label = 0; label < std::ssize(schema.labels); ++label) classifier.add_class(label);
  return classifier;
}

/// A block costs O(n^3) beside its rows' O(n^2) each, so it has several times n rows, unless they
/// would take much more memory than the model.
std::size_t block_rows(const Schema& schema) {
  const std::size_t n = schema.features;
  constexpr std::size_t small = std::size_t{1} << 19;
  constexpr std::size_t large = std::size_t{1} << 23;
  return std::max({small / (n + schema.outputs), std::min(12 * n, large / n), n});
}

void learn(Learner& learner, const Rows& rows) {
  if (auto* const classifier = std::get_if<OnlineRidgeClassifier>(&learner)) {
    classifier->partial_fit(rows.x,
                            std::vector<int>(rows.y.values().begin(), rows.y.values().end()));
  } else if (auto* const multilabel = std::get_if<OnlineRidgeMultiLabel>(&learner)) {
    multilabel->partial_fit(rows.x, rows.y);
  } else {
    std::get<OnlineRidge>(learner).partial_fit(rows.x, rows.y);
  }
}

void run(RidgeArguments& arguments) {
  const TrainingArguments& training = arguments.training;
  training.check_paths();
  arguments.options.n_jobs = training.data.options.n_jobs;

  std::optional<Learner> learner;
  const RowSink sink{.start =
                         [&](const Schema& schema) {
                           learner.reset();
                           learner = make_learner(schema, arguments.options);
                           return block_rows(schema);
                         },
                     .take = [&](Rows& rows) { learn(*learner, rows); }};
  const Dataset data = scan_training_data(training.data.path, training.data.options, sink);
  say_training_data(training.report.status, training.data.path, data);
  training.finish(Model(data.schema, {}, std::move(*learner)), data.summary);
}

}  // namespace

void declare_ridge(Command& command) {
  const auto arguments = std::make_shared<RidgeArguments>();
  RidgeOptions& options = arguments->options;
  command.group("Ridge");
  command.number("--alpha", "Penalty on the weights", options.alpha, positive);
  command.flag("--no-intercept", "Learn no intercept",
               [&options] { options.fit_intercept = false; });
  arguments->training.declare(command);
  command.examples(
      "  fitlet ridge houses.csv --target price -o houses.fitlet\n"
      "  fitlet ridge train-images-idx3-ubyte.gz --test t10k-images-idx3-ubyte.gz");
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace fitlet::cli
