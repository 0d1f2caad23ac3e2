#include <fmt/core.h>

#include <memory>

#include "commands.hpp"
#include "fitlet/error.hpp"
#include "training.hpp"

namespace fitlet::cli {
namespace {

struct SvmArguments {
  TrainingArguments training;
  SvmOptions options;
  Scaling scaling = Scaling::standard;
};

Gamma parse_gamma(const std::string& text) {
  if (text == "scale") return Gamma::Rule::scale;
  if (text == "auto") return Gamma::Rule::automatic;
  return parse_number(text, {not_negative.contains, "from 0 up, scale or auto"});
}

void run(SvmArguments& arguments) {
  const TrainingArguments& training = arguments.training;
  const Status& status = training.report.status;
  training.check_paths();
  Dataset data = read_training_data(training.data.path, training.data.options);
  say_training_data(status, training.data.path, data);
  if (data.schema.outputs > 1) {
    throw InvalidInput("an SVM predicts one target\n  hint: `fitlet ridge` takes several");
  }
  const Scaler scaler = Scaler::fit(data.rows.x, arguments.scaling);
  scaler.apply(data.rows.x);

  SvmOptions& options = arguments.options;
  options.type = data.schema.task == Task::regress ? SvmType::epsilon_svr : SvmType::c_svc;
  options.n_jobs = training.data.options.n_jobs;
  options.progress = [&](const SvmProgress& progress) {
    status.progress(
        fmt::format("{} iterations, violation {:.3g}", progress.iterations, progress.violation),
        static_cast<double>(progress.problems_done) / static_cast<double>(progress.problems));
    return true;
  };
  SvmModel fitted = fit_svm(data.rows.x, data.rows.y.values(), options);
  data.rows = {};
  if (!fitted.converged()) warn(fitted.warning);
  training.finish(Model(data.schema, scaler, SvmPredictor(std::move(fitted), options.n_jobs)),
                  data.summary);
}

}  // namespace

void declare_svm(Command& command) {
  const auto arguments = std::make_shared<SvmArguments>();
  SvmOptions& options = arguments->options;
  command.group("SVM");
  command.choice("--kernel", "The kernel", options.kernel, kernel_names);
  command.number("-C", "Price of a margin error", options.C, positive);
  command
      .option("--gamma", "X", "Kernel coefficient, or scale or auto",
              [&options](const std::string& text) { options.gamma = parse_gamma(text); })
      .shown_as("scale");
  command.integer("--degree", "Of the polynomial kernel", options.degree).shown_as("3");
  command.number("--coef0", "Constant of the poly and sigmoid kernels", options.coef0);
  command.number("--epsilon", "Regression errors up to this are free", options.epsilon,
                 not_negative);
  command.choice("--scale", "How to scale each feature", arguments->scaling, scaling_names);
  command.number("--tol", "Tolerance of the stopping rule", options.tol, positive);
  command.number("--cache-size", "Megabytes of kernel values to keep", options.cache_size,
                 positive);
  arguments->training.declare(command);
  command.examples(
      "  fitlet svm tumours.csv --target diagnosis --ignore id -o tumours.fitlet\n"
      "  fitlet svm a9a --test a9a.t --scale none --gamma 0.05");
  command.on_run([arguments] { run(*arguments); });
}

}  // namespace fitlet::cli
