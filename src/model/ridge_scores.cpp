#include <algorithm>

#include "fitlet/error.hpp"
#include "model/ridge_record.hpp"

// How a Model gets its answers from the ridge learners.
namespace fitlet::model {

Matrix predict_rows(const OnlineRidge& learner, const Samples& x, Answers& /*answers*/) {
  return learner.predict(x);
}

Matrix score_rows(const OnlineRidge& /*learner*/, const Samples& /*x*/, Answers& /*answers*/) {
  throw InvalidInput("a regression has no decision values beside its predictions");
}

std::optional<LinearScores> linear_scores(const OnlineRidge& learner) {
  if (learner.random_features() != nullptr) return std::nullopt;
  return LinearScores{learner.coef(), learner.intercept()};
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
  return linear_scores(learner.scores());
}

}  // namespace fitlet::model
