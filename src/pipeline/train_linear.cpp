#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fitlet/error.hpp"
#include "fitlet/linear_tuning.hpp"
#include "fitlet/options.hpp"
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

/// So large that an intercept as far from 0 as the targets are is penalised like one spread.
double natural_intercept_scaling(const Rows& rows) {
  const std::span<const double> y = rows.y.values();
  double sum = 0;
  double weight = 0;
  for (std::size_t i = 0; i < y.size(); ++i) {
    const double own = rows.weights.empty() ? 1.0 : rows.weights[i];
    sum += own * y[i];
    weight += own;
  }
  return std::max(1.0, std::abs(sum / weight) / target_spread(y, rows.weights));
}

class LinearTrainer final : public Trainer {
 public:
  LinearTrainer(const LinearRecipe& learner, std::optional<Scaling> scale, const Dataset& data)
      : options_(learner.options), scaling_(scale.value_or(Scaling::standard)) {
    require_svm_target(data.schema);
    if (data.schema.task == Task::outliers) throw InvalidInput("a linear SVM needs a target");
    options_.loss = loss_for(data.schema.task, learner.loss, options_.penalty);
    weigh_named_classes(learner.class_weight, data.schema, options_.class_weight);
    validate(options_);
    if (classifies(options_.loss)) return;
    if (learner.scale_c) options_.C *= natural_c(options_, data.rows.y.values(), data.rows.weights);
    if (learner.scale_intercept) options_.intercept_scaling *= natural_intercept_scaling(data.rows);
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
    if (!fitted.model().converged()) report.warnings.push_back(fitted.model().warning);
    Facts used = {{"C", options_.C}};
    if (!classifies(options_.loss)) used.emplace_back("epsilon", options_.epsilon);
    if (options_.fit_intercept) used.emplace_back("intercept_scaling", options_.intercept_scaling);
    report.facts.insert(report.facts.begin(), used.begin(), used.end());
    return {schema, {}, std::move(fitted)};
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
