#include "svm_fixed.hpp"

#include "data_summary.hpp"
#include "fitlet/word_lengths.hpp"
#include "fixed_arguments.hpp"

namespace fitlet::cli {

void FixedSvmArguments::declare(Command& command) {
  command.group("Fixed point: the trainer of the microcontroller and the FPGA, with their bits");
  Option fixed = command.option(
      "--fixed", "I.K",
      "Integer and fraction bits, such as 6.18, or float for the same algorithm in floating point. "
      "The kernel is 2^(-gamma L1), and the defaults are --gamma 1 --scale minmax",
      [this](const std::string& text) {
        given_ = true;
        floating_ = text == "float";
        if (!floating_) parse_format(text, format_);
      });
  for (const char* name : {"--kernel", "--degree", "--coef0", "--epsilon", "--nu", "--outliers",
                           "--class-weight", "--probability"}) {
    fixed.excludes(command.declared(name));
  }
  for (Option detail : declare_format_details(command, format_)) detail.needs(fixed);
  scale_ = command.declared("--scale");
  gamma_ = command.declared("--gamma");
}

void FixedSvmArguments::run(const TrainingArguments& training, const Request& request) const {
  if (gamma_->given() && request.grid.gamma.empty()) {
    throw UsageError("with --fixed, --gamma must be a power of two, such as 0.125");
  }
  FixedSvmOptions options{.C = request.options.C,
                          .gamma = gamma_->given() ? request.grid.gamma[0] : 1.0,
                          .format = format_,
                          .tol = request.options.tol,
                          .max_iter = request.options.max_iter,
                          .cache_size = request.options.cache_size};
  check_fixed_options(options, !floating_);
  const Status& status = training.report.status;
  attach(options, training.data, status);
  Dataset data = read_training_data(training.data.path, training.data.options);
  say_training_data(status, training.data.path, data);
  require_classes(data);
  const std::span<const double> y = data.rows.y.values();
  const Scaling scaling = scale_->given() ? request.scaling : Scaling::minmax;

  Facts facts;
  if (request.tune || request.cross_validate) {
    FoldOptions chosen = request.folds;
    chosen.random_state = request.options.random_state;
    const std::vector<Fold> folds = make_folds(y, chosen);
    const FormatScore score =
        request.tune
            ? tune_fixed_svm(data.rows.x, y, options, folds, request.grid, scaling, floating_)
            : cross_validate_fixed_svm(data.rows.x, y, options, folds, scaling, floating_);
    if (!score.warning.empty()) warn("in cross-validation, " + score.warning);
    options.C = score.C;
    options.gamma = score.gamma;
    facts = {{"cv_folds", std::ssize(folds)},
             {"cv_error", score.error},
             {"cv_iterations", score.iterations},
             {"cv_converged_folds", static_cast<std::int64_t>(score.converged)}};
  }
  facts.emplace(facts.begin(), "C", options.C);

  const Scaler scaler = Scaler::fit(data.rows.x, scaling);
  scaler.apply(data.rows.x);
  const auto finish = [&](auto fitted) {
    if (!fitted.model().converged()) warn(fitted.model().warning);
    training.finish(Model(data.schema, scaler, std::move(fitted)), data.summary, facts);
  };
  if (floating_)
    return finish(SvmPredictor(fit_floating_svm(data.rows.x, y, options), options.n_jobs));
  finish(fit_fixed_svm(data.rows.x, y, options));
}

}  // namespace fitlet::cli
