#include <fmt/format.h>

#include "fitlet/error.hpp"
#include "fitlet/linear_tuning.hpp"
#include "fitlet/options.hpp"
#include "fitlet/usual_scaling.hpp"
#include "pipeline/trainer.hpp"

namespace fitlet::pipeline {
namespace {

LinearLoss loss_for(Task task, std::optional<LinearLoss> asked, Penalty penalty) {
  const bool classes = task == Task::classify;
  if (!asked) {
    return classes                  ? LinearLoss::squared_hinge
           : penalty == Penalty::l1 ? LinearLoss::squared_epsilon_insensitive
                                    : LinearLoss::epsilon_insensitive;
  }
  if (classifies(*asked) == classes) return *asked;
  throw InvalidOption(
      fmt::format("{} is for {}, but the target holds {}\n  hint: choose another loss, or use {}",
                  spelled("loss", linear_loss_names.at(static_cast<std::size_t>(*asked))),
                  classes ? "amounts" : "classes", classes ? "classes" : "amounts",
                  spelled("task", classes ? "regress" : "classify")));
}

class LinearTrainer final : public Trainer {
 public:
  LinearTrainer(LinearRecipe learner, std::optional<Scaling> scale, const Dataset& data)
      : scaling_(scale ? *scale : usual_svm_scaling(data.rows.x)) {
    require_svm_target(data.schema);
    if (data.schema.task == Task::outliers) throw InvalidInput("a linear SVM needs a target");
    learner.loss = loss_for(data.schema.task, learner.loss, learner.options.penalty);
    options_ = resolve(learner, data.rows.x, data.rows.y.values(), data.rows.weights);
    weigh_named_classes(learner.class_weight, data.schema, options_.class_weight);
    validate(options_);
  }

  [[nodiscard]] Scaling scaling() const override { return scaling_; }
  [[nodiscard]] bool weighs_classes() const override {
    return options_.balance_classes || !options_.class_weight.empty();
  }

  ValidationScore search(const Rows& rows, const Experiment& experiment, const Search& search,
                         TrainingReport& report) override {
    const SvmTuning tuning = tune_linear(rows.x, rows.y.values(), options_, experiment.folds,
                                         search.tune ? search.grid.C : std::vector{options_.C},
                                         scaling_, experiment.options);
    if (!tuning.warning.empty()) report.warnings.push_back(tuning.warning);
    if (search.tune) report.tuning = tuning;
    options_.C = tuning.best_c();
    return tuning.scores[tuning.best];
  }

  Model fit(const Schema& schema, const Rows& rows, TrainingReport& report) override {
    LinearSvm fitted(fit_linear(rows.x, rows.y.values(), options_, rows.weights), options_.n_jobs);
    for (const std::string& warning :
         {fitted.model().warning,
          poor_scale_warning(fitted.model(), rows.x, rows.y.values(), options_, rows.weights)}) {
      if (!warning.empty()) report.warnings.push_back(warning);
    }
    Model model(schema, {}, std::move(fitted));
    remember_option(model, "C", options_.C);
    if (!classifies(options_.loss)) remember_option(model, "epsilon", options_.epsilon);
    if (options_.fit_intercept) {
      remember_option(model, "intercept_scaling", options_.intercept_scaling);
    } else {
      remember_option(model, "fit_intercept", "false");
    }
    remember_shared_options(model, options_);
    return model;
  }

 private:
  LinearOptions options_;
  Scaling scaling_;
};

}  // namespace

void require_valid_recipe(const LinearRecipe& learner, const Recipe& recipe) {
  LinearOptions options = learner.options;
  options.loss = learner.loss.value_or(LinearLoss::squared_hinge);
  validate(options);
  if (recipe.search && !recipe.search->grid.gamma.empty()) {
    throw InvalidOption(fmt::format("a linear SVM has no {}", spelled("gamma")));
  }
}

std::unique_ptr<Trainer> make_trainer(const LinearRecipe& learner, const Recipe& recipe,
                                      const Dataset& data) {
  return std::make_unique<LinearTrainer>(learner, recipe.scale, data);
}

}  // namespace fitlet::pipeline
