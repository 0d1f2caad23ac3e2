#include "fitlet/train.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fitlet/error.hpp"
#include "fitlet/online_model.hpp"
#include "fitlet/options.hpp"
#include "fitlet/positive_class.hpp"
#include "fitlet/text.hpp"
#include "learners/common/class_weights.hpp"
#include "pipeline/trainer.hpp"

namespace fitlet {
namespace {

/// The error of the best constant answer, beside which a cross-validated one is to be read.
double baseline_error(const Schema& schema, const Rows& rows) {
  Metrics metrics(schema.task, schema.outputs);
  metrics.add({rows.y}, rows.y, rows.weights);
  return metrics.baseline_error();
}

/// The best of many scores is high partly by luck. So this scores each fold at the setting that the
/// other folds would choose. Pooled folds all have the same scores, which tell nothing of that.
void add_held_out_score(const SvmTuning& tuning, Facts& facts) {
  const auto is_pooled = [](const ValidationScore& setting) {
    return std::ranges::min(setting.fold_scores) == std::ranges::max(setting.fold_scores);
  };
  if (std::ranges::all_of(tuning.scores, is_pooled)) return;
  const std::size_t folds = tuning.scores.front().fold_scores.size();
  double sum = 0;
  for (std::size_t fold = 0; fold < folds; ++fold) {
    const auto on_other_folds = [&](const ValidationScore& setting) {
      return setting.score * static_cast<double>(folds) - setting.fold_scores[fold];
    };
    sum += std::ranges::max_element(tuning.scores, {}, on_other_folds)->fold_scores[fold];
  }
  facts.emplace_back("cv_held_out_score", sum / static_cast<double>(folds));
}

void cross_validate(pipeline::Trainer& trainer, const Dataset& data, const Search& search,
                    const std::string& positive_name, TrainingReport& report) {
  const Schema& schema = data.schema;
  const Rows& rows = data.rows;
  FoldOptions cut = search.folds;
  cut.stratify = cut.stratify && schema.task == Task::classify;
  // A single output's worth of targets, which matter only if they are classes.
  const std::span<const double> labels = rows.y.values().first(rows.size());
  const std::vector<Fold> folds =
      search.given_folds.empty() ? make_folds(labels, cut, rows.weights) : search.given_folds;
  const double pos_label =
      positive_name.empty() || schema.labels.empty()
          ? data::to_number(positive_name.empty() ? "1" : positive_name)
          : static_cast<double>(pipeline::class_named("pos_label", positive_name, schema.labels));
  const ValidationOptions options{.sample_weight = rows.weights,
                                  .scoring = search.scoring,
                                  .pos_label = pos_label,
                                  .by_class_weight = true,
                                  .gaps = rows.gaps};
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
  if (!positive_name.empty()) facts.emplace_back("positive_class", positive_name);
  if (search.tune || !search.scoring.empty()) {
    facts.emplace_back("scoring", report.scoring);
    facts.emplace_back("cv_score", score.score);
  }
  if (report.tuning) add_held_out_score(*report.tuning, facts);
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
  if (!recipe.pos_label.empty()) set_positive_class(result.model, recipe.pos_label);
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
  const std::string positive_name =
      pipeline::positive_label(recipe.pos_label, data.schema,
                               data.schema.task == Task::classify
                                   ? learners::class_totals(data.rows.y.values(), data.rows.weights)
                                   : learners::ByClass());
  if (recipe.search) cross_validate(*trainer, data, *recipe.search, positive_name, report);

  Scaler scaler = Scaler::fit(data.rows.x, trainer->scaling(), data.rows.weights);
  scaler.apply(data.rows.x);
  Model model = trainer->fit(data.schema, data.rows, report);
  model.scaler = std::move(scaler);
  // A scaled model cannot go on learning, so it has no use for the sums of its gaps.
  if (model.scaler.scaling != Scaling::none) model.ledger.reset();
  if (model.classes().size() == 2) set_positive_class(model, positive_name);
  validate(model);
  return {std::move(report), std::move(model)};
}

}  // namespace fitlet
