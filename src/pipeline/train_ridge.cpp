#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "data/reshaping.hpp"
#include "fitlet/coefficients.hpp"
#include "fitlet/error.hpp"
#include "fitlet/online_model.hpp"
#include "fitlet/options.hpp"
#include "fitlet/ridge_search.hpp"
#include "fitlet/text.hpp"
#include "learners/ridge/options.hpp"
#include "pipeline/online_learner.hpp"
#include "pipeline/timed_rows.hpp"
#include "pipeline/trainer.hpp"

namespace fitlet::pipeline {
namespace {

std::vector<int> labels_in(const Matrix& y) { return {y.values().begin(), y.values().end()}; }

void require_classes(const RidgeRecipe& recipe, const Schema& schema) {
  if (!recipe.has_class_options() || schema.task == Task::classify) return;
  throw InvalidOption(spelled(recipe.probability ? "probability" : "class_weight") +
                      " is for classification with one class a row");
}

RidgeClassOptions class_options_of(const RidgeRecipe& recipe, const Schema& schema,
                                   const Rows& rows) {
  if (!recipe.has_class_options()) return {};
  return pipeline::class_options_of(recipe, schema).resolved(labels_in(rows.y), rows.weights);
}

/// The rows' weights in the errors that a choice is made by.
std::vector<double> weights_in_errors(const RidgeRecipe& recipe, const Schema& schema,
                                      const Rows& rows) {
  const RidgeClassOptions options = class_options_of(recipe, schema, rows);
  return options.weighs_classes() ? options.row_weights(labels_in(rows.y), rows.weights)
                                  : rows.weights;
}

/// The regression that the task comes down to.
Matrix numeric_targets(Task task, const Matrix& y) {
  if (task == Task::classify) return signed_class_targets(labels_in(y));
  return task == Task::multilabel ? signed_label_targets(y) : y;
}

struct RidgeFit {
  Model model;
  /// The mean squared leave-one-out error, if alpha alone was chosen by it.
  std::optional<double> loo_error{};
  std::vector<double> alphas{};
  std::vector<double> alpha_errors{};
  /// The names of the features that were kept, in the order picked.
  std::vector<std::string> selected{};
  /// Their places, in increasing order.
  std::vector<std::size_t> kept{};
};

AlphaSearch search_alpha(const RidgeRecipe& recipe, const Schema& schema, const Rows& rows) {
  const Matrix targets = numeric_targets(schema.task, rows.y);
  const std::vector<double> weights = weights_in_errors(recipe, schema, rows);
  return recipe.alphas.empty()
             ? choose_alpha(rows.x, targets, recipe.options, weights)
             : choose_alpha(rows.x, targets, recipe.alphas, recipe.options, weights);
}

/// Leave-one-out has no meaning where a row's weight depends on the others.
bool chooses_in_order(const RidgeRecipe& recipe) {
  return recipe.choose_forgetting || (recipe.choose_alpha && recipe.options.huber != 0.0);
}

/// The recipe with the forgetting and the alpha of least prequential error.
RidgeRecipe with_choices_made(RidgeRecipe recipe, const Schema& schema, const Rows& rows,
                              TrainingReport& report) {
  if (!chooses_in_order(recipe)) return recipe;
  const ForgettingGrid grid{
      recipe.choose_forgetting ? recipe.forgettings : std::vector{recipe.options.forgetting},
      recipe.choose_alpha ? recipe.alphas : std::vector{recipe.options.alpha}};
  const std::vector<double> weights = weights_in_errors(recipe, schema, rows);
  ForgettingSearch found =
      schema.task == Task::classify
          ? choose_forgetting(rows.x, labels_in(rows.y), grid, recipe.options, weights)
          : choose_forgetting(rows.x, numeric_targets(schema.task, rows.y), grid, recipe.options,
                              weights);
  recipe.options = found.options;
  recipe.choose_alpha = recipe.choose_forgetting = false;
  // The model's own facts leave out a forgetting of 1.
  report.facts.emplace_back("forgetting", found.options.forgetting);
  const double error = std::ranges::min(found.errors);
  if (schema.task == Task::classify) {
    report.facts.emplace_back("prequential_error", error);
  } else if (recipe.options.huber != 0.0) {
    report.facts.emplace_back("prequential_mae", error);
  } else {
    report.facts.emplace_back("prequential_rmse", std::sqrt(error));
  }
  report.forgettings = std::move(found.forgettings);
  report.forgetting_errors = std::move(found.errors);
  return recipe;
}

RidgeFit fit_all_features(RidgeRecipe recipe, const Schema& schema, const Rows& rows) {
  const auto fitted = [&] {
    Model model = blank_ridge(schema, recipe.options, class_options_of(recipe, schema, rows),
                              recipe.adaptive_std);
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
  if (!weights_in_errors(recipe, schema, rows).empty()) {
    throw InvalidInput("selection by leave-one-out takes no row weights and no " +
                       spelled("class_weight"));
  }
  RidgeOptions options = recipe.options;
  if (recipe.choose_alpha) options.alpha = search_alpha(recipe, schema, rows).model.options().alpha;
  const FeatureSearch search =
      choose_features(rows.x, numeric_targets(schema.task, rows.y), recipe.select, options);

  std::vector<std::size_t> kept = search.features;
  std::ranges::sort(kept);
  RidgeFit result =
      fit_all_features(recipe, data::keep_features(schema, kept), data::keep_features(rows, kept));
  // The features were picked to make that error small, which they do even on pure noise.
  result.loo_error.reset();
  result.kept = std::move(kept);
  const std::vector<std::string> names = schema.feature_names();
  for (const std::size_t feature : search.features) result.selected.push_back(names[feature]);
  return result;
}

RidgeFit fit_recipe(const RidgeRecipe& recipe, const Schema& schema, const Rows& rows) {
  return recipe.select == 0 ? fit_all_features(recipe, schema, rows)
                            : fit_selected_features(recipe, schema, rows);
}

/// The default alpha suits features of about unit size. One that the user gave is meant.
void warn_of_small_units(const RidgeRecipe& recipe, Training& result) {
  if (recipe.choose_alpha || recipe.options.alpha != RidgeOptions().alpha ||
      result.model.scaler.scaling != Scaling::none) {
    return;
  }
  const std::vector<std::string> held = columns_held_by_alpha(result.model);
  if (held.empty()) return;
  result.warnings.push_back(
      fmt::format("the values of {} vary so little that the default alpha holds {} near 0; "
                  "lower {}, or use {}",
                  data::quote_some(held), held.size() == 1 ? "its weight" : "their weights",
                  spelled("alpha"), spelled("scale", "standard")));
}

class RidgeTrainer final : public Trainer {
 public:
  RidgeTrainer(RidgeRecipe recipe, Scaling scaling, const Schema& schema)
      : recipe_(std::move(recipe)), scaling_(scaling), schema_(schema) {}

  [[nodiscard]] Scaling scaling() const override { return scaling_; }
  [[nodiscard]] bool weighs_classes() const override {
    return recipe_.balance_classes || !recipe_.class_weight.empty();
  }

  ValidationScore search(const Rows& /*rows*/, const Experiment& experiment,
                         const Search& /*search*/, TrainingReport& /*report*/) override {
    const std::function<bool(const SvmProgress&)> no_progress;
    CrossValidation validation(experiment, 1, no_progress);
    // A ridge fit uses every core itself, so the folds take turns.
    validation.run(
        1, runtime::Context(), [&](CrossValidation::Round& round, std::size_t /*batch*/) {
          if (experiment.options.by_class_weight && experiment.options.scoring.empty()) {
            const auto weights = class_options_of(recipe_, schema_, round.train).class_weight;
            round.class_weight.insert(weights.begin(), weights.end());
          }
          TrainingReport unused;
          const RidgeRecipe recipe = with_choices_made(recipe_, schema_, round.train, unused);
          const RidgeFit found = fit_recipe(recipe, schema_, round.train);
          if (recipe.select != 0) round.test.x = data::keep_columns(round.test.x, found.kept);
          validation.record(round, 0, found.model.learner, round.test.x);
        });
    return validation.score(0);
  }

  Model fit(const Schema& schema, const Rows& rows, TrainingReport& report) override {
    recipe_ = with_choices_made(recipe_, schema, rows, report);
    if (recipe_.curve) return learn_with_curve(schema, rows, report);
    RidgeFit found = fit_recipe(recipe_, schema, rows);
    if (found.loo_error) report.facts.emplace_back("loo_rmse", std::sqrt(*found.loo_error));
    if (!found.selected.empty()) report.facts.emplace_back("selected", found.selected);
    report.alphas = std::move(found.alphas);
    report.alpha_errors = std::move(found.alpha_errors);
    return std::move(found.model);
  }

 private:
  Model learn_with_curve(const Schema& schema, const Rows& rows, TrainingReport& report) const {
    Model model = blank_ridge(schema, recipe_.options, class_options_of(recipe_, schema, rows),
                              recipe_.adaptive_std);
    report.curve.emplace(schema).add(prequential(model, rows), rows.y);
    report.curve->tally().add_facts("prequential", report.facts);
    return model;
  }

  RidgeRecipe recipe_;
  Scaling scaling_;
  const Schema& schema_;
};

}  // namespace

RidgeClassOptions class_options_of(const RidgeRecipe& recipe, const Schema& schema) {
  require_classes(recipe, schema);
  RidgeClassOptions options{.balance_classes = recipe.balance_classes,
                            .probability = recipe.probability};
  std::map<double, double> by_place;
  weigh_named_classes(recipe.class_weight, schema, by_place);
  for (const auto& [place, weight] : by_place) options.class_weight[class_of(place)] = weight;
  return options;
}

void require_recipe_for_path(const Recipe& recipe) {
  const auto* const ridge = std::get_if<RidgeRecipe>(&recipe.learner);
  if (ridge == nullptr) throw InvalidOption(spelled("path") + " is for ridge");
  if (ridge->choose_alpha || ridge->choose_forgetting || ridge->select != 0 || recipe.search ||
      ridge->has_class_options()) {
    throw InvalidOption(fmt::format(
        "{} follows one regression through the rows, so it cannot go with a choice of alpha, "
        "forgetting or features, with {}, or with options for classes",
        spelled("path"), spelled("cv")));
  }
}

void require_valid_recipe(const RidgeRecipe& learner, const Recipe& recipe) {
  ridge::require_valid_options(learner.options);
  if (!learner.path.empty()) require_recipe_for_path(recipe);
  if (learner.select != 0)
    ridge::require_all_rows_count({.huber = learner.options.huber}, "choose features for");
  if (learner.choose_forgetting && learner.options.has_window()) {
    throw InvalidOption("forgetting and a window are two ways to drop old rows; choose one");
  }
  const bool by_age = ridge::weighs_by_age(learner.options) || learner.choose_forgetting;
  const bool leaves_one_out = learner.choose_alpha && !chooses_in_order(learner);
  if ((leaves_one_out || learner.select != 0 || recipe.search) && (by_age || learner.curve)) {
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
  if (learner.select != 0 && scaled) {
    throw InvalidOption(fmt::format("{} cannot go with {}", spelled("select"), spelled("scale")));
  }
}

bool is_blockwise_ridge(const Recipe& recipe) {
  const auto* const ridge = std::get_if<RidgeRecipe>(&recipe.learner);
  return ridge != nullptr && !ridge->choose_alpha && ridge->select == 0 &&
         !ridge->choose_forgetting && !ridge->has_class_options() && !recipe.search &&
         recipe.scale.value_or(Scaling::none) == Scaling::none;
}

Training train_on_input(const RidgeRecipe& learner, const Recipe& recipe, const DataInput& input,
                        DataOptions& options) {
  options.in_order = options.in_order || learner.choose_forgetting;
  ask_for_times(learner.options, options);
  const bool all_at_once = learner.path.empty() && !is_blockwise_ridge(recipe);
  Training result =
      all_at_once ? train(read_training_data(input, options), recipe)
      : learner.path.empty()
          ? train_in_blocks(input, learner, options)
          : train_with_path(input, learner, recipe.scale.value_or(Scaling::none), options);
  if (recipe.data_read && !all_at_once) recipe.data_read(result.model.schema, result.summary);
  warn_of_small_units(learner, result);
  return result;
}

std::unique_ptr<Trainer> make_trainer(const RidgeRecipe& learner, const Recipe& recipe,
                                      const Dataset& data) {
  if (data.schema.task == Task::outliers) throw InvalidOption("ridge needs a target");
  if (!learner.path.empty()) throw InvalidOption("a path needs a file or a table, and no Dataset");
  require_classes(learner, data.schema);
  if (data.schema.task != Task::regress) ridge::require_fit_for_classes(learner.options);
  return std::make_unique<RidgeTrainer>(learner, recipe.scale.value_or(Scaling::none), data.schema);
}

}  // namespace fitlet::pipeline
