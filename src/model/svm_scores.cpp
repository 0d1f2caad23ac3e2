#include <utility>

#include "linalg/dense.hpp"
#include "model/svm_record.hpp"

// How a Model gets its answers from the kernel SVM.
namespace fitlet::model {

Matrix predict_rows(const SvmPredictor& learner, const Samples& x, Answers& /*answers*/) {
  return as_column(learner.predict(x));
}

Matrix towards_second(Matrix decisions) {
  for (double& value : decisions.values()) value = -value;
  return decisions;
}

Matrix score_rows(const SvmPredictor& learner, const Samples& x, Answers& /*answers*/) {
  const std::size_t classes = learner.model().classes.size();
  if (classes > 2) return learner.class_scores(x);
  return classes == 2 ? towards_second(learner.decision_function(x)) : learner.decision_function(x);
}

bool has_probabilities(const SvmPredictor& learner) { return !learner.model().prob_b.empty(); }

std::optional<LinearScores> linear_scores(const SvmPredictor& learner) {
  const SvmModel& model = learner.model();
  if (model.kernel.type != KernelType::linear) return std::nullopt;
  SampleMatrix coef = learner.coef();
  LinearScores scores{std::move(linalg::make_dense(coef)), model.intercept, true};
  if (model.classes.size() != 2) return scores;
  return LinearScores{towards_second(std::move(scores.coef)), {-scores.intercept.front()}};
}

}  // namespace fitlet::model
