#include <algorithm>

#include "fitlet/error.hpp"
#include "model/ridge_record.hpp"

// How a Model gets its answers from the ridge learners.
namespace fitlet::model {
namespace {

[[noreturn]] void refuse_device(const std::string& option) {
  throw InvalidInput("a model with " + option +
                     " cannot go on learning on a device\n  hint: export it without its state");
}

// With the prior's factors, if the model has learned nothing.
RidgeState device_state(const OnlineRidge& ridge) {
  if (ridge.options().has_window()) {
    throw InvalidInput(
        "a model with a window cannot go on learning on a device\n"
        "  hint: use forgetting, or export it without its state");
  }
  if (ridge.options().huber != 0.0) refuse_device("huber");
  RidgeState state = ridge.state_with_covariance();
  const std::size_t n = state.coef.columns();
  state.upper.resize(n * (n - 1) / 2);
  state.diagonal.resize(n, 1 / state.options.alpha);
  return state;
}

}  // namespace

Matrix predict_rows(const OnlineRidge& learner, const Samples& x, Answers& /*answers*/) {
  return learner.predict(x);
}

Matrix score_rows(const OnlineRidge& /*learner*/, const Samples& /*x*/, Answers& /*answers*/) {
  throw InvalidInput("a regression has no decision values beside its predictions");
}

std::optional<LinearScores> linear_scores(const OnlineRidge& learner) {
  if (learner.random_features() != nullptr) return std::nullopt;
  LinearScores scores{learner.coef(), learner.intercept()};
  // A wider model may have been fitted without its covariance.
  if (learner.features() <= OnlineRidge::most_features_to_go_on)
    scores.coef_std = learner.coef_std();
  return scores;
}

Matrix predict_rows(const OnlineRidgeClassifier& learner, const Samples& x, Answers& /*answers*/) {
  return as_column(learner.predict(x));
}

Matrix score_rows(const OnlineRidgeClassifier& learner, const Samples& x, Answers& /*answers*/) {
  Matrix scores = learner.decision_function(x);
  if (scores.columns() != 2) return scores;
  // The two scores are opposite, apart from rounding, which their difference decides alike.
  Matrix second(scores.rows(), 1);
  for (std::size_t row = 0; row < scores.rows(); ++row) {
    second(row, 0) = (scores(row, 1) - scores(row, 0)) / 2;
  }
  return second;
}

std::optional<LinearScores> linear_scores(const OnlineRidgeClassifier& learner) {
  if (learner.indicators().random_features() != nullptr) return std::nullopt;
  LinearScores all{learner.coef(), learner.intercept()};
  if (learner.classes().size() != 2) return all;
  LinearScores second{Matrix(1, all.coef.columns()), {all.intercept.back()}};
  std::ranges::copy(all.coef.row(1), second.coef.values().begin());
  return second;
}

Matrix predict_rows(const OnlineRidgeMultiLabel& learner, const Samples& x, Answers& /*answers*/) {
  return learner.predict(x);
}

Matrix score_rows(const OnlineRidgeMultiLabel& learner, const Samples& x, Answers& /*answers*/) {
  return learner.scores().predict(x);
}

std::optional<LinearScores> linear_scores(const OnlineRidgeMultiLabel& learner) {
  if (learner.scores().random_features() != nullptr) return std::nullopt;
  return LinearScores{learner.scores().coef(), learner.scores().intercept()};
}

ScoringForm form_of(const OnlineRidge& learner) {
  if (learner.outputs() == 0) throw InvalidInput("the model has learned no class yet");
  LinearMap map{.weights = learner.coef(), .largest_input = learner.largest_input()};
  if (learner.random_features() != nullptr) map.random_features = *learner.random_features();
  return {.map = std::move(map),
          .intercepts = learner.intercept(),
          .means = learner.feature_means(),
          .spreads = learner.feature_spreads(),
          .scores = [&learner](const Samples& x) { return learner.predict(x); },
          .online_state = [&learner] { return device_state(learner); }};
}

ScoringForm form_of(const OnlineRidgeClassifier& learner) {
  ScoringForm form = form_of(learner.indicators());
  std::get<LinearMap>(form.map).weights = learner.coef();
  form.intercepts = learner.intercept();
  form.rule = DecisionRule::highest;
  form.scores = [&learner](const Samples& x) { return learner.decision_function(x); };
  const RidgeClassOptions& options = learner.class_options();
  if (options.weighs_classes() || options.probability) {
    form.online_state = [&options]() -> RidgeState {
      refuse_device(options.probability ? "probability" : "class_weight");
    };
  }
  if (options.probability) {
    const Matrix sigmoids = learner.sigmoids();
    form.prob_a.assign(sigmoids.row(0).begin(), sigmoids.row(0).end());
    form.prob_b.assign(sigmoids.row(1).begin(), sigmoids.row(1).end());
  }
  return form;
}

ScoringForm form_of(const OnlineRidgeMultiLabel& learner) {
  ScoringForm form = form_of(learner.scores());
  form.rule = DecisionRule::each_positive;
  return form;
}

}  // namespace fitlet::model
