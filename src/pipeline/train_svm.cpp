#include <fmt/format.h>

#include <chrono>
#include <cmath>

#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "fitlet/usual_scaling.hpp"
#include "learners/common/shuffle.hpp"
#include "learners/svm/inputs.hpp"
#include "linalg/select_rows.hpp"
#include "pipeline/trainer.hpp"

namespace fitlet::pipeline {
namespace {

SvmType type_for(Task task, SvmType asked) {
  const bool uses_nu = asked == SvmType::nu_svc || asked == SvmType::nu_svr;
  if (task == Task::outliers || asked == SvmType::one_class) return SvmType::one_class;
  if (task == Task::regress) return uses_nu ? SvmType::nu_svr : SvmType::epsilon_svr;
  return uses_nu ? SvmType::nu_svc : SvmType::c_svc;
}

/// The time of a fit on at least this many rows is estimated from one on a share of them. Fewer
/// rows seldom take minutes. A larger share would add more than 0.2% to the time, and a smaller one
/// would be mostly overhead.
constexpr std::size_t least_rows_to_estimate = 50'000;
constexpr std::size_t rows_per_sampled_row = 25;
/// The time grows as this power of the rows: a little more than their square, as the kernel values
/// of a larger problem no longer fit in the cache.
constexpr double growth_with_rows = 2.1;

/// 0 if the sample cannot be fitted, as when it lacks a class.
double expected_seconds(const Rows& rows, SvmOptions options) {
  std::vector<linalg::RowIndex> some = linalg::row_range(0, rows.size());
  std::mt19937_64 random(options.random_state);
  learners::shuffle(std::span(some), random, rows.size() / rows_per_sampled_row);
  some.resize(rows.size() / rows_per_sampled_row);
  std::vector<double> y;
  std::vector<double> weights;
  for (const linalg::RowIndex row : some) {
    if (rows.y.columns() > 0) y.push_back(rows.y(row, 0));
    if (!rows.weights.empty()) weights.push_back(rows.weights[row]);
  }
  const SampleMatrix x = linalg::select_rows(rows.x, some);
  options.progress = nullptr;
  const auto start = std::chrono::steady_clock::now();
  try {
    static_cast<void>(fit_svm(x, y, options, weights));
  } catch (const InvalidInput&) {
    return 0;
  }
  const std::chrono::duration<double> taken = std::chrono::steady_clock::now() - start;
  return taken.count() * std::pow(rows_per_sampled_row, growth_with_rows);
}

class SvmTrainer final : public Trainer {
 public:
  SvmTrainer(const SvmRecipe& learner, Scaling scale, const Schema& schema)
      : options_(learner.options),
        expect_(learner.expect),
        scaling_(options_.kernel == KernelType::precomputed ? Scaling::none : scale) {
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
    if (expect_ && rows.size() >= least_rows_to_estimate &&
        options_.kernel != KernelType::precomputed) {
      expect_(expected_seconds(rows, options_));
    }
    SvmPredictor fitted(fit_svm(rows.x, y, options_, rows.weights), options_.n_jobs);
    const std::string warning =
        fitted.model().converged()
            ? nearly_constant_warning(fitted, rows.x, y, options_, rows.weights)
            : fitted.model().warning;
    if (!warning.empty()) report.warnings.push_back(warning);

    Model model(schema, {}, std::move(fitted));
    const Samples x = rows.x;
    const SvmOptions used =
        regresses(options_.type) ? resolve(options_, y, rows.weights, &x) : options_;
    if (used.type == SvmType::c_svc || regresses(used.type)) remember_option(model, "C", used.C);
    if (used.type == SvmType::epsilon_svr) {
      remember_option(model, "epsilon", used.epsilon);
    } else if (used.type != SvmType::c_svc) {
      remember_option(model, "nu", used.nu);
    }
    remember_shared_options(model, used);
    return model;
  }

 private:
  SvmOptions options_;
  std::function<void(double)> expect_;
  Scaling scaling_;
};

}  // namespace

void require_valid_recipe(const SvmRecipe& learner, const Recipe& recipe) {
  svm::require_valid_options(learner.options);
  if (recipe.search && learner.options.type == SvmType::one_class) {
    throw InvalidOption("outliers have no targets to cross-validate against");
  }
}

Training train_on_input(const SvmRecipe& learner, const Recipe& recipe, const DataInput& input,
                        DataOptions& options) {
  if (learner.options.type == SvmType::one_class) options.task = Task::outliers;
  return train(read_training_data(input, options), recipe);
}

std::unique_ptr<Trainer> make_trainer(const SvmRecipe& learner, const Recipe& recipe,
                                      const Dataset& data) {
  return std::make_unique<SvmTrainer>(
      learner, recipe.scale ? *recipe.scale : usual_svm_scaling(data.rows.x), data.schema);
}

}  // namespace fitlet::pipeline
