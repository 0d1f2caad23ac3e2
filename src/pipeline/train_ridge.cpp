#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "data/reshaping.hpp"
#include "fitlet/error.hpp"
#include "fitlet/online_model.hpp"
#include "fitlet/options.hpp"
#include "fitlet/ridge_search.hpp"
#include "learners/ridge/options.hpp"
#include "pipeline/trainer.hpp"

namespace fitlet::pipeline {
namespace {

/// The regression that the task comes down to.
Matrix numeric_targets(Task task, const Matrix& y) {
  if (task == Task::classify) {
    return signed_class_targets(std::vector<int>(y.values().begin(), y.values().end()));
  }
  return task == Task::multilabel ? signed_label_targets(y) : y;
}

struct RidgeFit {
  Model model;
  /// The mean squared leave-one-out error, if a choice was made by it.
  std::optional<double> loo_error{};
  std::vector<double> alphas{};
  std::vector<double> alpha_errors{};
  /// The names of the features that were kept, in the order picked.
  std::vector<std::string> selected{};
};

AlphaSearch search_alpha(const RidgeRecipe& recipe, const Schema& schema, const Rows& rows) {
  const Matrix targets = numeric_targets(schema.task, rows.y);
  return recipe.alphas.empty()
             ? choose_alpha(rows.x, targets, recipe.options, rows.weights)
             : choose_alpha(rows.x, targets, recipe.alphas, recipe.options, rows.weights);
}

RidgeFit fit_all_features(RidgeRecipe recipe, const Schema& schema, const Rows& rows) {
  const auto fitted = [&] {
    Model model = blank_ridge(schema, recipe.options);
    fit(model, rows);
    return model;
  };
  if (!recipe.choose_alpha) return {fitted()};
  AlphaSearch search = search_alpha(recipe, schema, rows);
  recipe.options.alpha = search.model.options().alpha;
  return {
      schema.task == Task::regress ? fitted_ridge(schema, std::move(search.model), rows) : fitted(),
      std::ranges::min(search.errors), search.alphas, search.errors};
}

/// Alpha, if it is to be chosen, is chosen before the features and again after.
RidgeFit fit_selected_features(const RidgeRecipe& recipe, const Schema& schema, const Rows& rows) {
  if (!rows.weights.empty()) throw InvalidInput("selection by leave-one-out takes no row weights");
  RidgeOptions options = recipe.options;
  if (recipe.choose_alpha) options.alpha = search_alpha(recipe, schema, rows).model.options().alpha;
  const FeatureSearch search =
      choose_features(rows.x, numeric_targets(schema.task, rows.y), recipe.select, options);

  std::vector<std::size_t> kept = search.features;
  std::ranges::sort(kept);
  RidgeFit result =
      fit_all_features(recipe, data::keep_features(schema, kept), data::keep_features(rows, kept));
  if (!result.loo_error) result.loo_error = search.errors.back();
  const std::vector<std::string> names = schema.feature_names();
  for (const std::size_t feature : search.features) result.selected.push_back(names[feature]);
  return result;
}

class RidgeTrainer final : public Trainer {
 public:
  RidgeTrainer(RidgeRecipe recipe, Scaling scaling, const Schema& schema)
      : recipe_(std::move(recipe)), scaling_(scaling), schema_(schema) {}

  [[nodiscard]] Scaling scaling() const override { return scaling_; }

  ValidationScore search(const Rows& /*rows*/, const Experiment& experiment,
                         const Search& /*search*/, TrainingReport& /*report*/) override {
    const std::function<bool(const SvmProgress&)> no_progress;
    CrossValidation validation(experiment, 1, no_progress);
    // A ridge fit uses every core itself, so the folds take turns.
    validation.run(
        1, runtime::Context(), [&](const CrossValidation::Round& round, std::size_t /*batch*/) {
          validation.record(round, 0, fit_all_features(recipe_, schema_, round.train).model.learner,
                            round.test.x);
        });
    return validation.score(0);
  }

  Model fit(const Schema& schema, const Rows& rows, TrainingReport& report) override {
    if (recipe_.curve) return learn_with_curve(schema, rows, report);
    RidgeFit found = recipe_.select == 0 ? fit_all_features(recipe_, schema, rows)
                                         : fit_selected_features(recipe_, schema, rows);
    if (found.loo_error) report.facts.emplace_back("loo_rmse", std::sqrt(*found.loo_error));
    if (!found.selected.empty()) report.facts.emplace_back("selected", found.selected);
    report.alphas = std::move(found.alphas);
    report.alpha_errors = std::move(found.alpha_errors);
    return std::move(found.model);
  }

 private:
  Model learn_with_curve(const Schema& schema, const Rows& rows, TrainingReport& report) const {
    Model model = blank_ridge(schema, recipe_.options);
    report.curve.emplace(schema).add(prequential(model, rows), rows.y);
    report.curve->tally().add_facts("prequential", report.facts);
    return model;
  }

  RidgeRecipe recipe_;
  Scaling scaling_;
  const Schema& schema_;
};

}  // namespace

void require_valid_recipe(const RidgeRecipe& learner, const Recipe& recipe) {
  ridge::require_valid_options(learner.options);
  const bool by_age = learner.options.forgetting < 1.0 || learner.options.has_window();
  if ((learner.choose_alpha || learner.select != 0 || recipe.search) && (by_age || learner.curve)) {
    throw InvalidOption(fmt::format(
        "cross-validating, or choosing alpha or features, takes all the rows at once, so it cannot "
        "go with {}, {} or {}",
        spelled("forgetting"), spelled("window"), spelled("curve")));
  }
  if (recipe.search && recipe.search->tune) {
    throw InvalidOption("ridge has no grid to tune; it chooses by leave-one-out with " +
                        spelled("alpha", "auto"));
  }
  const bool scaled = recipe.scale.value_or(Scaling::none) != Scaling::none;
  if (learner.select != 0 && (recipe.search || scaled)) {
    throw InvalidOption(fmt::format("{} cannot go with {} or {}", spelled("select"), spelled("cv"),
                                    spelled("scale")));
  }
}

std::unique_ptr<Trainer> make_trainer(const RidgeRecipe& learner, const Recipe& recipe,
                                      const Dataset& data) {
  if (data.schema.task == Task::outliers) throw InvalidOption("ridge needs a target");
  return std::make_unique<RidgeTrainer>(learner, recipe.scale.value_or(Scaling::none), data.schema);
}

}  // namespace fitlet::pipeline
