#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <memory>

#include "commands.hpp"
#include "data_summary.hpp"
#include "fitlet/error.hpp"
#include "fitlet/svm_tuning.hpp"
#include "fitlet/text.hpp"
#include "svm_fixed.hpp"
#include "training.hpp"

namespace fitlet::cli {
namespace {

struct SvmArguments {
  TrainingArguments training;
  SvmOptions options;
  Scaling scaling = Scaling::standard;
  bool uses_nu = false;
  bool outliers = false;
  std::vector<std::string> class_weight;

  /// The values given for -C and --gamma.
  SvmGrid grid;
  bool tune = false;
  bool cross_validate = false;
  FoldOptions folds;
  FixedSvmArguments fixed;
};

void parse_gamma(const std::string& text, SvmArguments& arguments) {
  if (text == "auto") arguments.options.gamma = Gamma::Rule::automatic;
  if (text == "scale" || text == "auto") return;
  arguments.grid.gamma = parse_numbers(text, {.least = 0, .words = "from 0 up, scale or auto"});
  arguments.options.gamma = arguments.grid.gamma[0];
}

SvmType type_for(Task task, bool uses_nu) {
  if (task == Task::outliers) return SvmType::one_class;
  if (task == Task::regress) return uses_nu ? SvmType::nu_svr : SvmType::epsilon_svr;
  return uses_nu ? SvmType::nu_svc : SvmType::c_svc;
}

std::map<double, double> class_weights(const std::vector<std::string>& given, const Dataset& data) {
  const std::vector<std::string>& labels = data.schema.labels;
  std::map<double, double> weights;
  if (given == std::vector<std::string>{"balanced"}) {
    for (const double label : data.rows.y.values()) ++weights[label];
    const double share =
        static_cast<double>(data.rows.size()) / static_cast<double>(weights.size());
    for (auto& [label, weight] : weights) weight = share / weight;
    return weights;
  }
  for (const std::string& item : given) {
    const std::size_t equals = item.rfind('=');
    const std::string name = item.substr(0, equals);
    const auto label = std::ranges::find_if(labels, [&](const std::string& known) {
      return known == name || data::to_number(known) == data::to_number(name);
    });
    const double weight = data::to_number(item.substr(equals + 1));
    if (equals == std::string::npos || label == labels.end() || !(weight >= 0)) {
      throw UsageError(
          fmt::format("--class-weight has {}, expected balanced, or LABEL=WEIGHT for some of {}",
                      data::quote(item), data::quote_some(labels)));
    }
    weights[static_cast<double>(label - labels.begin())] = weight;
  }
  return weights;
}

// The error as a fraction, or the root of the mean squared error.
double shown_error(const SvmScore& score, const SvmOptions& options) {
  return regresses(options.type) ? std::sqrt(score.error) : score.error;
}

void say_grid(const SvmTuning& tuning, const SvmOptions& options, const Status& status) {
  const auto& [cs, gammas] = tuning.grid;
  std::string text =
      fmt::format("cross-validated {}\n{:>10} {:10.4g}", regresses(options.type) ? "RMSE" : "error",
                  "C \\ gamma", fmt::join(gammas, " "));
  for (std::size_t i = 0; i < tuning.scores.size(); ++i) {
    if (i % gammas.size() == 0) text += fmt::format("\n{:10.4g} ", cs[i / gammas.size()]);
    text += fmt::format("{:10.4g}{}", shown_error(tuning.scores[i], options),
                        i == tuning.best ? '*' : ' ');
  }
  status.say(text);
  const auto on_edge = [](const std::vector<double>& values, double best) {
    return values.size() > 2 &&
           (best == std::ranges::min(values) || best == std::ranges::max(values));
  };
  if (on_edge(cs, tuning.best_c()) || on_edge(gammas, tuning.best_gamma())) {
    status.say("the best setting is on the edge of the grid; -C and --gamma take lists to try");
  }
}

// Runs --cv or --tune, which puts the best setting into the options.
Facts validate_settings(SvmArguments& arguments, const Dataset& data) {
  SvmOptions& options = arguments.options;
  const Status& status = arguments.training.report.status;
  const std::span<const double> y = data.rows.y.values();
  arguments.folds.stratify = classifies(options.type);
  arguments.folds.random_state = options.random_state;
  const std::vector<Fold> folds = make_folds(y, arguments.folds);
  SvmScore score;
  std::string warning;
  if (arguments.tune) {
    const SvmTuning tuning =
        tune_svm(data.rows.x, y, options, folds, arguments.grid, arguments.scaling);
    say_grid(tuning, options, status);
    options.C = tuning.best_c();
    options.gamma = tuning.best_gamma();
    score = tuning.scores[tuning.best];
    warning = tuning.warning;
  } else {
    const SvmValidation result =
        cross_validate_svm(data.rows.x, y, options, folds, arguments.scaling);
    score = static_cast<const SvmScore&>(result);
    warning = result.warning;
  }
  if (!warning.empty()) warn(warning);
  return {{"cv_folds", static_cast<std::int64_t>(folds.size())},
          {regresses(options.type) ? "cv_rmse" : "cv_error", shown_error(score, options)}};
}

void run(SvmArguments& arguments) {
  TrainingArguments& training = arguments.training;
  const Status& status = training.report.status;
  if (!arguments.tune && (arguments.grid.C.size() > 1 || arguments.grid.gamma.size() > 1)) {
    throw UsageError("-C and --gamma take several values only with --tune");
  }
  training.check_paths();
  if (arguments.fixed.given()) {
    return arguments.fixed.run(
        training, {arguments.options, arguments.scaling, arguments.grid, arguments.tune,
                   arguments.cross_validate, arguments.folds});
  }
  if (arguments.outliers) training.data.options.task = Task::outliers;
  Dataset data = read_training_data(training.data.path, training.data.options);
  say_training_data(status, training.data.path, data);
  if (data.schema.outputs > 1) {
    throw InvalidInput("an SVM predicts one target\n  hint: `fitlet ridge` takes several");
  }
  if (data.schema.labels.size() == 1) {
    throw InvalidInput(fmt::format(
        "{} holds only {}, and an SVM needs two classes\n  hint: name another with --target",
        describe_target(data.schema), data::quote(data.schema.labels[0])));
  }

  SvmOptions& options = arguments.options;
  options.type = type_for(data.schema.task, arguments.uses_nu);
  if (!arguments.class_weight.empty() && options.type != SvmType::c_svc) {
    throw UsageError("--class-weight is for classification without --nu");
  }
  if (options.probability && !classifies(options.type)) {
    throw UsageError("--probability is for classification");
  }
  if (options.kernel == KernelType::precomputed) arguments.scaling = Scaling::none;
  // Sparse rows are standardised without centring, which must not change a distance's meaning.
  if (arguments.scaling == Scaling::standard && options.gamma.rule == Gamma::Rule::scale &&
      depends_on_distance(options.kernel)) {
    options.gamma = Gamma::Rule::spread;
  }
  options.class_weight = class_weights(arguments.class_weight, data);
  options.n_jobs = training.data.options.n_jobs;
  options.progress = [&](const SvmProgress& progress) {
    const double done =
        static_cast<double>(progress.problems_done) / static_cast<double>(progress.problems);
    status.progress(
        fmt::format("{} iterations", progress.iterations) +
            (progress.problems > 1 ? "" : fmt::format(", violation {:.3g}", progress.violation)),
        progress.problems > 1 ? done : std::nan(""));
    return true;
  };
  Facts facts;
  if (arguments.tune || arguments.cross_validate) facts = validate_settings(arguments, data);
  if (options.type != SvmType::nu_svc && options.type != SvmType::one_class) {
    facts.emplace(facts.begin(), "C", options.C);
  }

  const Scaler scaler = Scaler::fit(data.rows.x, arguments.scaling);
  scaler.apply(data.rows.x);
  SvmModel fitted = fit_svm(data.rows.x, data.rows.y.values(), options);
  data.rows = {};
  if (!fitted.converged()) warn(fitted.warning);
  training.finish(Model(data.schema, scaler, SvmPredictor(std::move(fitted), options.n_jobs)),
                  data.summary, facts);
}

Option declare_model(Command& command, SvmArguments& arguments) {
  SvmOptions& options = arguments.options;
  command.group("SVM");
  command.choice("--kernel", "The kernel", options.kernel, kernel_names);
  command
      .option("-C", "X", "Price of a margin error",
              [&](const std::string& text) {
                arguments.grid.C = parse_numbers(text, positive);
                options.C = arguments.grid.C[0];
              })
      .shown_as("1");
  command
      .option("--gamma", "X", "Kernel coefficient, or scale or auto",
              [&](const std::string& text) { parse_gamma(text, arguments); })
      .shown_as("scale");
  command.integer("--degree", "Of the polynomial kernel", options.degree).shown_as("3");
  command.number("--coef0", "Constant of the poly and sigmoid kernels", options.coef0);
  const Option epsilon = command.number("--epsilon", "Regression errors up to this are free",
                                        options.epsilon, not_negative);
  command
      .option("--nu", "X", "Bound the share of margin errors by this: nu-SVC or nu-SVR",
              [&](const std::string& text) {
                options.nu = parse_number(text, fraction);
                arguments.uses_nu = true;
              })
      .excludes(epsilon);
  const Option outliers =
      command.flag("--outliers", "Learn where the rows lie, without a target: the one-class SVM",
                   arguments.outliers);
  command.list("--class-weight", "A=X,B=Y", "Multiplies C for a class; or balanced",
               arguments.class_weight);
  command.flag("--probability", "Also fit class probabilities", options.probability);
  command.choice("--scale", "How to scale each feature", arguments.scaling, scaling_names);
  command.number("--tol", "Tolerance of the stopping rule", options.tol, positive);
  command.integer("--max-iter", "Most steps for each problem (default: by its size)",
                  options.max_iter, -1, INT64_MAX / 4);
  command.number("--cache-size", "Megabytes of kernel values to keep", options.cache_size,
                 positive);
  return outliers;
}

}  // namespace

void declare_svm(Command& command) {
  const auto arguments = std::make_shared<SvmArguments>();
  const Option outliers = declare_model(command, *arguments);
  arguments->fixed.declare(command);
  command.group("Cross-validation, with scaling fitted inside each fold");
  const Option cv =
      command.integer("--cv", "Report the error over this many folds", arguments->folds.count, 2)
          .excludes(outliers);
  command
      .flag("--tune", "Pick C and gamma from a grid, or from the lists in -C and --gamma",
            arguments->tune)
      .excludes(outliers);
  command.flag("--no-shuffle", "Take folds in the order of the file",
               [&folds = arguments->folds] { folds.shuffle = false; });
  command.integer("--random-state", "Seed of the folds", arguments->options.random_state)
      .shown_as("0");
  arguments->training.declare(command);
  command.examples(
      "  fitlet svm tumours.csv --target diagnosis --ignore id -o tumours.fitlet\n"
      "  fitlet svm tumours.csv --target diagnosis --ignore id --tune --cv 10\n"
      "  fitlet svm a9a --test a9a.t --scale none --gamma 0.05");
  command.on_run([arguments, cv] {
    arguments->cross_validate = cv.given();
    run(*arguments);
  });
}

}  // namespace fitlet::cli
