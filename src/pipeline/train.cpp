#include "fitlet/train.hpp"

#include <fmt/format.h>

#include <cmath>
#include <numeric>

#include "fitlet/error.hpp"
#include "fitlet/online_model.hpp"
#include "fitlet/options.hpp"
#include "pipeline/trainer.hpp"

namespace fitlet {
namespace {

/// The error of the best constant answer, beside which a cross-validated one is to be read.
double baseline_error(const Schema& schema, const Rows& rows) {
  Metrics metrics(schema.task, schema.outputs);
  metrics.add({rows.y}, rows.y, rows.weights);
  return metrics.baseline_error();
}

void cross_validate(pipeline::Trainer& trainer, const Dataset& data, const Search& search,
                    TrainingReport& report) {
  const Schema& schema = data.schema;
  const Rows& rows = data.rows;
  FoldOptions cut = search.folds;
  cut.stratify = cut.stratify && schema.task == Task::classify;
  // A single output's worth of targets, which matter only if they are classes.
  const std::span<const double> labels = rows.y.values().first(rows.size());
  const std::vector<Fold> folds =
      search.given_folds.empty() ? make_folds(labels, cut, rows.weights) : search.given_folds;
  std::vector<double> classes(schema.labels.size());
  std::iota(classes.begin(), classes.end(), 0.0);
  const ValidationOptions options{.sample_weight = rows.weights,
                                  .scoring = search.scoring,
                                  .pos_label = positive_class(schema, classes),
                                  .by_class_weight = true};
  report.scoring = trainer.weighs_classes() && search.scoring.empty()
                       ? "class_weighted_accuracy"
                       : scoring_named(search.scoring, schema.task).name;
  const ValidationScore score = trainer.search(
      rows, {rows.x, rows.y, schema.task, folds, trainer.scaling(), options}, search, report);

  const bool amounts = schema.task == Task::regress;
  Facts facts = {{"cv_folds", std::ssize(folds)},
                 {amounts ? "cv_rmse" : "cv_error", amounts ? std::sqrt(score.error) : score.error},
                 {amounts ? "baseline_rmse" : "baseline_error", baseline_error(schema, rows)}};
  facts.insert(facts.end(), score.measures.begin(), score.measures.end());
  if (search.tune || !search.scoring.empty()) {
    facts.emplace_back("scoring", report.scoring);
    facts.emplace_back("cv_score", score.score);
  }
  report.facts.insert(report.facts.begin(), facts.begin(), facts.end());
}

void require_plain_ridge_for_groups(const Recipe& recipe) {
  if (pipeline::is_blockwise_ridge(recipe)) return;
  throw InvalidOption(
      fmt::format("{} takes ridge with given options: no search, selection, classes or {}",
                  spelled("group"), spelled("scale")));
}

}  // namespace

void validate(const Recipe& recipe) {
  std::visit([&](const auto& learner) { pipeline::require_valid_recipe(learner, recipe); },
             recipe.learner);
}

void pipeline::require_valid(const Recipe& recipe, const DataOptions& options) {
  validate(recipe);
  if (!options.group.empty()) require_plain_ridge_for_groups(recipe);
}

Training train(const DataInput& input, const Recipe& recipe, DataOptions options) {
  pipeline::require_valid(recipe, options);
  Training result = std::visit(
      [&](const auto& learner) {
        return pipeline::train_on_input(learner, recipe, input, options);
      },
      recipe.learner);
  remember_columns(result.model, options);
  return result;
}

Training train(Dataset data, const Recipe& recipe) {
  validate(recipe);
  if (!data.schema.keys.empty()) require_plain_ridge_for_groups(recipe);
  if (recipe.data_read) recipe.data_read(data.schema, data.summary);
  const std::unique_ptr<pipeline::Trainer> trainer =
      std::visit([&](const auto& learner) { return pipeline::make_trainer(learner, recipe, data); },
                 recipe.learner);
  TrainingReport report{.summary = data.summary};
  if (recipe.search) cross_validate(*trainer, data, *recipe.search, report);

  Scaler scaler = Scaler::fit(data.rows.x, trainer->scaling(), data.rows.weights);
  scaler.apply(data.rows.x);
  Model model = trainer->fit(data.schema, data.rows, report);
  model.scaler = std::move(scaler);
  // A scaled model cannot go on learning, so it has no use for the sums of its gaps.
  if (model.scaler.scaling != Scaling::none) model.ledger.reset();
  validate(model);
  return {std::move(report), std::move(model)};
}

}  // namespace fitlet
