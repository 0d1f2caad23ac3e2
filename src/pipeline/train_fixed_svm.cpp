#include <fmt/format.h>

#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "fitlet/word_lengths.hpp"
#include "learners/fixed/inputs.hpp"
#include "pipeline/trainer.hpp"

namespace fitlet {

void require_classes(const Dataset& data) {
  if (data.schema.task != Task::classify) {
    throw InvalidInput(
        fmt::format("the fixed-point SVM classifies, but the target is not one class a row\n"
                    "  hint: name another {}, or give {}",
                    spelled("target"), spelled("task", "classify")));
  }
  if (!data.rows.weights.empty()) throw InvalidOption("the fixed-point SVM takes no row weights");
}

namespace pipeline {
namespace {

class FixedSvmTrainer final : public Trainer {
 public:
  FixedSvmTrainer(const FixedSvmRecipe& learner, Scaling scaling, const Schema& schema)
      : options_(learner.options), floating_(learner.floating), scaling_(scaling) {
    weigh_named_classes(learner.class_weight, schema, options_.class_weight);
  }

  [[nodiscard]] Scaling scaling() const override { return scaling_; }
  [[nodiscard]] bool weighs_classes() const override { return options_.weighs_classes(); }

  ValidationScore search(const Rows& rows, const Experiment& experiment, const Search& search,
                         TrainingReport& report) override {
    const SvmGrid grid = search.tune ? search.grid : SvmGrid{{options_.C}, {options_.gamma}};
    const FormatScore best = tune_fixed_svm(rows.x, rows.y.values(), options_, experiment.folds,
                                            grid, scaling_, floating_, experiment.options);
    if (!best.warning.empty()) report.warnings.push_back("in cross-validation, " + best.warning);
    options_.C = best.C;
    options_.gamma = best.gamma;
    report.facts.emplace_back("cv_iterations", best.iterations);
    report.facts.emplace_back("cv_converged_folds", static_cast<std::int64_t>(best.converged));
    return best.validation;
  }

  Model fit(const Schema& schema, const Rows& rows, TrainingReport& report) override {
    const auto finish = [&](auto fitted) {
      if (!fitted.model().converged()) report.warnings.push_back(fitted.model().warning);
      Model model(schema, {}, std::move(fitted));
      remember_fixed_options(model, options_);
      return model;
    };
    const std::span<const double> y = rows.y.values();
    return floating_ ? finish(SvmPredictor(fit_floating_svm(rows.x, y, options_), options_.n_jobs))
                     : finish(fit_fixed_svm(rows.x, y, options_));
  }

 private:
  FixedSvmOptions options_;
  bool floating_;
  Scaling scaling_;
};

}  // namespace

void remember_fixed_options(Model& model, const FixedSvmOptions& used) {
  remember_option(model, "C", used.C);
  remember_shared_options(model, used);
}

void require_valid_recipe(const FixedSvmRecipe& learner, const Recipe& /*recipe*/) {
  try {
    fixed::require_valid_options(learner.options);
    if (!learner.floating) static_cast<void>(fixed::settings_for(learner.options));
  } catch (const InvalidInput& error) {
    throw InvalidOption(error.what());
  }
}

std::unique_ptr<Trainer> make_trainer(const FixedSvmRecipe& learner, const Recipe& recipe,
                                      const Dataset& data) {
  require_classes(data);
  return std::make_unique<FixedSvmTrainer>(learner, recipe.scale.value_or(Scaling::minmax),
                                           data.schema);
}

}  // namespace pipeline
}  // namespace fitlet
