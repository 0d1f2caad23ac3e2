#include "model/grouped_record.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "fitlet/error.hpp"
#include "model/revealed_rows.hpp"
#include "model/ridge_record.hpp"

namespace fitlet::model {
namespace {

/// What a new group starts as. It stands for the options, in the facts and in a file.
OnlineRidge blank_group(const GroupedRidge& learner) {
  return {learner.features(), 1, learner.options()};
}

/// The group whose predictions move most if its features are rounded.
std::size_t most_sensitive_group(const GroupedRidge& learner) {
  const Matrix weights = learner.coef();
  std::vector<double> sizes(learner.groups());
  for (std::size_t group = 0; group < sizes.size(); ++group) {
    for (std::size_t j = 0; j < weights.columns(); ++j) {
      sizes[group] += std::fabs(weights(group, j) * learner.feature_mean(group, j));
    }
  }
  return std::ranges::max_element(sizes) - sizes.begin();
}

/// A gap takes its group's mean, as in fill_gap(), unless that would give training rows away. One
/// row is its own mean, but has weights of 0, so any fill will do. Two lie on either side of
/// theirs, in the direction of the weights, so their group gets no fill.
Matrix gap_fills(const GroupedRidge& learner) {
  if (!learner.options().fit_intercept) return {};
  const std::vector<std::int64_t> rows_seen = learner.group_rows();
  Matrix fills = learner.coef();
  for (std::size_t group = 0; group < fills.rows(); ++group) {
    const std::size_t rows = learner.options().has_window()
                                 ? learner.group(group).state().kept_rows.rows()
                                 : static_cast<std::size_t>(rows_seen[group]);
    for (std::size_t j = 0; j < fills.columns(); ++j) {
      if (fills(group, j) == 0) continue;
      fills(group, j) = rows > most_revealed_rows ? learner.feature_mean(group, j) : std::nan("");
    }
  }
  return fills;
}

}  // namespace

LearnerShape shape_of(const GroupedRidge& learner) {
  return {.task = Task::regress,
          .features = learner.features(),
          .outputs = 1,
          .grouped = true,
          .key_parts = learner.groups() == 0 ? 0 : learner.key_parts()};
}

Matrix predict_rows(const GroupedRidge& /*learner*/, const Samples& /*x*/, Answers& /*answers*/) {
  throw InvalidInput("a grouped model needs the key of each row");
}

Matrix score_rows(const GroupedRidge& /*learner*/, const Samples& /*x*/, Answers& /*answers*/) {
  throw InvalidInput("a regression has no decision values beside its predictions");
}

ScoringForm form_of(const GroupedRidge& learner) {
  if (learner.groups() == 0) throw InvalidInput("the model has learned no group yet");
  const OnlineRidge tried = learner.group(most_sensitive_group(learner));
  ScoringForm form = form_of(tried);
  form.scores = [tried](const Samples& x) { return tried.predict(x); };
  form.online_state = nullptr;
  form.groups = {learner.key_columns(), learner.coef(), learner.intercept(), gap_fills(learner)};
  return form;
}

bool holds_training_rows(const GroupedRidge& learner) {
  return learner.options().has_window() && learner.rows_seen() > 0;
}

std::optional<LinearScores> linear_scores(const GroupedRidge& learner) {
  LinearScores scores{
      .coef = learner.coef(), .intercept = learner.intercept(), .coef_std = learner.coef_std()};
  for (std::size_t group = 0; group < learner.groups(); ++group)
    scores.keys.push_back(learner.key(group).spelling());
  return scores;
}

void add_facts(const GroupedRidge& learner, Facts& facts) {
  facts.emplace_back("groups", static_cast<std::int64_t>(learner.groups()));
  add_facts(blank_group(learner), facts);
  std::ranges::find(facts, "rows", &Facts::value_type::first)->second =
      static_cast<std::int64_t>(learner.rows_seen());
  if (learner.adaptive_std()) facts.emplace_back("adaptive_std", true);
}

void write_record(const GroupedRidge& learner, Archive& archive) {
  GroupedState state = learner.state();
  archive.needs_version(2);
  write_record(blank_group(learner), archive);
  archive.put_integer("grouped.adaptive_std", state.adaptive_std ? 1 : 0);
  if (auto* const texts = std::get_if<std::vector<std::string>>(&state.keys)) {
    archive.put_texts("grouped.text_keys", std::move(*texts));
  } else {
    archive.put_integers("grouped.keys",
                         std::get<std::vector<std::int64_t>>(std::move(state.keys)));
  }
  archive.put_matrix("grouped.models", std::move(state.models));
  archive.put_matrix("grouped.recent_errors", std::move(state.recent_errors));
  archive.put_matrix("grouped.windows", std::move(state.windows));
  archive.put_matrix("grouped.kept_rows", std::move(state.kept_rows));
  archive.put_matrix("grouped.kept_times", std::move(state.kept_times));
  archive.put_integer("grouped.has_large_values", state.has_large_values ? 1 : 0);
  archive.put_integers("grouped.lineage", state.lineage.words());
}

GroupedRidge read_record(std::type_identity<GroupedRidge> /*kind*/, const Archive& archive) {
  const OnlineRidge blank = read_record(std::type_identity<OnlineRidge>(), archive);
  GroupedState state{.options = blank.options(),
                     .adaptive_std = archive.flag("grouped.adaptive_std"),
                     .features = blank.features(),
                     .models = archive.matrix("grouped.models"),
                     .recent_errors = archive.matrix("grouped.recent_errors"),
                     .windows = archive.matrix("grouped.windows"),
                     .kept_rows = archive.matrix("grouped.kept_rows"),
                     .kept_times = archive.matrix("grouped.kept_times"),
                     .lineage = Lineage(archive.integers("grouped.lineage")),
                     .has_large_values = archive.flag("grouped.has_large_values")};
  if (archive.has("grouped.text_keys")) {
    state.keys = archive.texts("grouped.text_keys");
  } else {
    state.keys = archive.integers("grouped.keys");
  }
  return GroupedRidge(state);
}

}  // namespace fitlet::model
