#include "model/answers.hpp"

#include <algorithm>

#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "model/contract.hpp"

namespace fitlet::model {
namespace {

template <class Kind>
Answers answer_with(const Kind& kind, const Samples& x, Asked asked) {
  Answers answers;
  if constexpr (GivesProbabilities<Kind>) {
    if (asked.probabilities) answers.probabilities = kind.predict_proba(x);
  }
  if constexpr (GivesDeviations<Kind>) {
    if (asked.deviations) answers.deviations = kind.predict_std(x);
    if (asked.leverages) answers.leverages = as_column(kind.leverage(x));
  } else if (asked.deviations || asked.leverages) {
    throw InvalidInput("only a ridge regression has standard deviations and leverages");
  }
  if (asked.scores) {
    answers.scores = score_rows(kind, x, answers);
    // Between two classes the sign is the label, which spares a second pass. A tie is the
    // learner's to break.
    const std::vector<double> classes = shape_of(kind).classes;
    if (classes.size() == 2 && std::ranges::count(answers.scores.values(), 0.0) == 0) {
      answers.predicted = answers.scores;
      for (double& value : answers.predicted.values()) value = classes[value > 0 ? 1 : 0];
      return answers;
    }
    answers.clamped = 0;
  }
  answers.predicted = predict_rows(kind, x, answers);
  return answers;
}

}  // namespace

std::vector<double> classes_of(const Learner& learner) {
  return std::visit([](const auto& kind) { return shape_of(kind).classes; }, learner);
}

bool gives_probabilities(const Learner& learner) {
  return std::visit(
      []<class Kind>(const Kind& kind) {
        if constexpr (GivesProbabilities<Kind>) return has_probabilities(kind);
        return false;
      },
      learner);
}

Answers answer(const Learner& learner, const Samples& x, Asked asked) {
  if (asked.probabilities && !gives_probabilities(learner)) {
    throw InvalidInput("the model has no class probabilities\n  hint: train it with " +
                       spelled("probability", "true"));
  }
  return std::visit([&](const auto& kind) { return answer_with(kind, x, asked); }, learner);
}

void fill_gap(const GroupedRidge& learner, const GroupKey& key, std::size_t feature, double& cell) {
  const std::optional<std::size_t> group = learner.find(key);
  if (group && learner.options().fit_intercept) cell = learner.feature_mean(*group, feature);
}

}  // namespace fitlet::model

namespace fitlet {

Answers answer_by_group(const GroupedRidge& learner, Rows& rows, Asked asked) {
  if (asked.scores || asked.probabilities)
    throw InvalidInput(
        "a regression has no decision values or probabilities beside its predictions");
  if (auto* const x = std::get_if<Matrix>(&rows.x);
      x != nullptr && rows.groups.size() == x->rows()) {
    for (const std::size_t place : rows.gaps)
      model::fill_gap(learner, rows.groups[place / x->columns()], place % x->columns(),
                      x->values()[place]);
  }
  Answers answers{model::as_column(learner.predict(rows.x, rows.groups))};
  if (asked.deviations)
    answers.deviations = model::as_column(learner.predict_std(rows.x, rows.groups));
  if (asked.leverages) answers.leverages = model::as_column(learner.leverage(rows.x, rows.groups));
  return answers;
}

}  // namespace fitlet
