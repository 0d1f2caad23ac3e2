#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <optional>

#include "commands.hpp"
#include "data_summary.hpp"
#include "fitlet/error.hpp"
#include "fitlet/online_model.hpp"
#include "fitlet/ridge_search.hpp"
#include "learners/ridge/dual_route.hpp"
#include "learning_curve.hpp"
#include "outputs.hpp"
#include "ridge_arguments.hpp"
#include "training.hpp"

namespace fitlet::cli {
namespace {

struct RidgeArguments {
  TrainingArguments training;
  RidgeOptions options;
  /// To choose among; empty if alpha is given.
  std::vector<double> alphas;
  std::size_t select = 0;
  std::filesystem::path resume;
  std::filesystem::path curve;
};

/// Learns a file block by block.
class BlockLearner {
 public:
  BlockLearner(RidgeArguments& arguments, Model model, bool blank)
      : arguments_(arguments), model_(std::move(model)), curve_(model_.schema), blank_(blank) {}

  [[nodiscard]] Model& model() { return model_; }

  /// A block costs O(n^3) beside its rows' O(n^2) each, so it has several times n rows, unless they
  /// would take much more memory than the model.
  [[nodiscard]] std::size_t block_rows() const {
    const Schema& schema = model_.schema;
    const RidgeOptions& options = arguments_.options;
    const std::size_t n = options.random_features != 0 ? options.random_features : schema.features;
    const bool one_fit =
        blank_ && arguments_.curve.empty() && options.forgetting == 1.0 && options.window == 0;
    // Sparse rows this wide are much smaller than the covariance, and are fitted without it.
    if (one_fit && schema.first_index && options.random_features == 0 &&
        n > ridge::most_features_to_keep_rows) {
      return std::numeric_limits<std::size_t>::max();
    }
    constexpr std::size_t small = std::size_t{1} << 19;
    const std::size_t large = std::max(std::size_t{1} << 23, n * n);
    const std::size_t row = schema.features + schema.outputs;
    return std::max({small / row, std::min(12 * n, large / row), std::min(n, schema.features)});
  }

  void take(Rows& rows) {
    if (!arguments_.curve.empty()) {
      const Matrix predicted = prequential(model_, rows);
      for (std::size_t row = 0; row < rows.size(); ++row)
        curve_.add(predicted.row(row), rows.y.row(row));
    } else if (blank_ && rows.size() < block_rows()) {
      fit(model_, rows);  // These are all the rows, and may be fewer than the features.
    } else {
      partial_fit(model_, rows);
    }
    blank_ = false;
  }

  void finish(const DataSummary& summary) {
    remember_weight(model_, arguments_.training.data.options);
    Facts facts;
    if (!arguments_.curve.empty()) {
      curve_.tally().add_facts("prequential", facts);
      curve_.save(arguments_.curve);
    }
    arguments_.training.finish(model_, summary, facts);
  }

 private:
  RidgeArguments& arguments_;
  Model model_;
  LearningCurve curve_;
  bool blank_;
};

void train(RidgeArguments& arguments) {
  const TrainingArguments& training = arguments.training;
  std::optional<BlockLearner> learner;
  const RowSink sink{.start =
                         [&](const Schema& schema) {
                           learner.reset();
                           learner.emplace(arguments, blank_ridge(schema, arguments.options), true);
                           return learner->block_rows();
                         },
                     .take = [&](Rows& rows) { learner->take(rows); }};
  Dataset data = scan_training_data(training.data.path, training.data.options, sink);
  learner->model().schema = data.schema;
  say_training_data(training.report.status, training.data.path, data);
  learner->finish(data.summary);
}

void resume(RidgeArguments& arguments) {
  const DataArguments& data = arguments.training.data;
  BlockLearner learner(arguments, Model::load(arguments.resume), false);
  Model& model = learner.model();
  require_online(model);
  data.require_schema(model.schema, arguments.resume);
  model.set_n_jobs(data.options.n_jobs);
  DataReader reader = learning_reader(model, data.path, Reading::labelled, data.options);
  for (Rows rows; reader.read(rows, learner.block_rows());) {
    grow(model, reader.schema());
    learner.take(rows);
  }
  if (reader.summary().rows == 0)
    throw InvalidInput(data.path.string() + ": no row has a target to learn");
  say_data(arguments.training.report.status, data.path, reader.summary());
  learner.finish(reader.summary());
}

void search(RidgeArguments& arguments) {
  const TrainingArguments& training = arguments.training;
  if (arguments.options.forgetting < 1.0 || arguments.options.window != 0 ||
      !arguments.curve.empty()) {
    throw UsageError(
        "choosing alpha or features takes all the rows at once, so it cannot go with --forgetting, "
        "--window or --curve");
  }
  Dataset data = read_training_data(training.data.path, training.data.options);
  say_training_data(training.report.status, training.data.path, data);
  SelectedModel found =
      search_ridge(data.schema, data.rows, arguments.options, arguments.alphas, arguments.select);
  remember_weight(found.model, training.data.options);
  Facts facts{{"loo_rmse", std::sqrt(found.loo_error)}};
  if (!found.selected.empty()) facts.emplace_back("selected", found.selected);
  training.finish(found.model, data.summary, facts);
}

void run(RidgeArguments& arguments) {
  const TrainingArguments& training = arguments.training;
  training.check_paths();
  training.data.protect_from(arguments.curve);
  claim_extra_output(arguments.curve, training.output,
                     {training.test, training.test_labels, arguments.resume});
  arguments.options.n_jobs = training.data.options.n_jobs;
  if (!arguments.resume.empty()) return resume(arguments);
  if (!arguments.alphas.empty() || arguments.select != 0) return search(arguments);
  train(arguments);
}

void set_alpha(RidgeArguments& arguments, const std::string& text) {
  if (text == "auto") {
    arguments.alphas = default_alphas();
    return;
  }
  const std::vector<double> values = parse_numbers(text, option_named("alpha").range);
  if (values.size() == 1) {
    arguments.options.alpha = values.front();
  } else {
    arguments.alphas = values;
  }
}

}  // namespace

void declare_ridge(Command& command) {
  const auto arguments = std::make_shared<RidgeArguments>();
  RidgeOptions& options = arguments->options;
  command.group("Ridge");
  const Option resumed = command.path("--resume", "MODEL",
                                      "Go on from this model, with its options", arguments->resume);
  command
      .option("--alpha", "A",
              "Penalty on the weights; auto, or a list A,B,C, chooses by leave-one-out",
              [&all = *arguments](const std::string& text) { set_alpha(all, text); })
      .shown_as("1")
      .excludes(resumed);
  for (RidgeSetting setting : declare_ridge_options(command, options)) {
    setting.option.excludes(resumed);
  }
  const Option weighted = arguments->training.data.declare_weight(command);
  const Option mapped =
      command
          .integer("--random-features", "Learn on N random Fourier features of an RBF kernel",
                   options.random_features, 1, OnlineRidge::most_online_features)
          .excludes(resumed);
  command.number("--gamma", "That kernel's gamma", options.gamma, positive).needs(mapped);
  command
      .integer("--random-state", "The seed of those features (default: 0)", options.random_state, 0,
               INT64_MAX)
      .needs(mapped);
  command.integer("--select", "Keep the N features that leave-one-out picks", arguments->select, 1)
      .excludes(mapped)
      .excludes(weighted)
      .excludes(resumed);
  command.path("--curve", "FILE",
               "Predict each row before learning it, and write the learning curve",
               arguments->curve);
  arguments->training.declare(command);
  command.examples(
      "  fitlet ridge houses.csv --target price --alpha auto -o houses.fitlet\n"
      "  fitlet ridge train-images-idx3-ubyte.gz --test t10k-images-idx3-ubyte.gz\n"
      "  fitlet ridge today.csv --resume demand.fitlet -o demand.fitlet");
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace fitlet::cli
