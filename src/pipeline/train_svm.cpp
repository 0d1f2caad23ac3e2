#include <fmt/format.h>

#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "learners/svm/inputs.hpp"
#include "pipeline/trainer.hpp"

namespace fitlet::pipeline {
namespace {

SvmType type_for(Task task, SvmType asked) {
  const bool uses_nu = asked == SvmType::nu_svc || asked == SvmType::nu_svr;
  if (task == Task::outliers || asked == SvmType::one_class) return SvmType::one_class;
  if (task == Task::regress) return uses_nu ? SvmType::nu_svr : SvmType::epsilon_svr;
  return uses_nu ? SvmType::nu_svc : SvmType::c_svc;
}

class SvmTrainer final : public Trainer {
 public:
  SvmTrainer(const SvmRecipe& learner, std::optional<Scaling> scale, const Schema& schema)
      : options_(learner.options),
        scaling_(options_.kernel == KernelType::precomputed ? Scaling::none
                                                            : scale.value_or(Scaling::standard)) {
    require_svm_target(schema);
    options_.type = type_for(schema.task, options_.type);
    options_.scale_epsilon = options_.scale_epsilon && options_.type == SvmType::epsilon_svr;
    if ((options_.balance_classes || !learner.class_weight.empty()) &&
        options_.type != SvmType::c_svc) {
      throw InvalidOption(fmt::format("{} is for classification without {}",
                                      spelled("class_weight"), spelled("nu")));
    }
    if (options_.probability && !classifies(options_.type)) {
      throw InvalidOption(spelled("probability") + " is for classification");
    }
    weigh_named_classes(learner.class_weight, schema, options_.class_weight);
    // Sparse rows are standardised without centring, which must not change a distance's meaning.
    if (scaling_ == Scaling::standard && options_.gamma.rule == Gamma::Rule::scale &&
        depends_on_distance(options_.kernel)) {
      options_.gamma = Gamma::Rule::spread;
    }
  }

  [[nodiscard]] Scaling scaling() const override { return scaling_; }
  [[nodiscard]] bool weighs_classes() const override {
    return options_.balance_classes || !options_.class_weight.empty();
  }

  ValidationScore search(const Rows& rows, const Experiment& experiment, const Search& search,
                         TrainingReport& report) override {
    if (!search.tune) {
      const SvmValidation result = cross_validate_svm(
          rows.x, rows.y.values(), options_, experiment.folds, scaling_, experiment.options);
      if (!result.warning.empty()) report.warnings.push_back(result.warning);
      return static_cast<const ValidationScore&>(result);
    }
    const SvmTuning& tuning =
        report.tuning.emplace(tune_svm(rows.x, rows.y.values(), options_, experiment.folds,
                                       search.grid, scaling_, experiment.options));
    if (!tuning.warning.empty()) report.warnings.push_back(tuning.warning);
    options_.C = tuning.best_c();
    options_.scale_c = false;
    options_.tol = tuning.tol;
    options_.gamma = tuning.best_gamma();
    return tuning.scores[tuning.best];
  }

  Model fit(const Schema& schema, const Rows& rows, TrainingReport& report) override {
    const std::span<const double> y = rows.y.values();
    SvmPredictor fitted(fit_svm(rows.x, y, options_, rows.weights), options_.n_jobs);
    const std::string warning =
        fitted.model().converged()
            ? nearly_constant_warning(fitted, rows.x, y, options_, rows.weights)
            : fitted.model().warning;
    if (!warning.empty()) report.warnings.push_back(warning);

    if (options_.type != SvmType::nu_svc && options_.type != SvmType::one_class) {
      const SvmOptions used = resolve(options_, y, rows.weights);
      if (used.type == SvmType::epsilon_svr) {
        report.facts.emplace(report.facts.begin(), "epsilon", used.epsilon);
      }
      report.facts.emplace(report.facts.begin(), "C", used.C);
    }
    return {schema, {}, std::move(fitted)};
  }

 private:
  SvmOptions options_;
  Scaling scaling_;
};

}  // namespace

void require_valid_recipe(const SvmRecipe& learner, const Recipe& recipe) {
  svm::require_valid_options(learner.options);
  if (recipe.search && learner.options.type == SvmType::one_class) {
    throw InvalidOption("outliers have no targets to cross-validate against");
  }
}

std::unique_ptr<Trainer> make_trainer(const SvmRecipe& learner, const Recipe& recipe,
                                      const Dataset& data) {
  return std::make_unique<SvmTrainer>(learner, recipe.scale, data.schema);
}

}  // namespace fitlet::pipeline
