#include "model/answers.hpp"

#include <algorithm>

#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "model/records.hpp"

namespace fitlet::model {
namespace {

// The scores of each kind of learner, as Answers::scores describes them.

Matrix score_rows(const OnlineRidge& /*learner*/, const Samples& /*x*/, Answers& /*answers*/) {
  throw InvalidInput("a regression has no decision values beside its predictions");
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

Matrix score_rows(const OnlineRidgeMultiLabel& learner, const Samples& x, Answers& /*answers*/) {
  return learner.scores().predict(x);
}

/// A pair's decision value is positive for its first class.
Matrix towards_second(Matrix decisions) {
  for (double& value : decisions.values()) value = -value;
  return decisions;
}

Matrix score_rows(const SvmPredictor& learner, const Samples& x, Answers& /*answers*/) {
  const std::size_t classes = learner.model().classes.size();
  if (classes > 2) return learner.class_scores(x);
  return classes == 2 ? towards_second(learner.decision_function(x)) : learner.decision_function(x);
}

Matrix score_rows(const FixedPointSvm& learner, const Samples& x, Answers& answers) {
  return learner.model().classes.size() > 2
             ? learner.class_scores(x, &answers.clamped)
             : towards_second(learner.decision_function(x, &answers.clamped));
}

template <class Kind>
concept Clamps = requires(const Kind& kind, const Samples& x, std::uint64_t* clamped) {
  kind.predict(x, clamped);
};

template <class Kind>
Answers answer_with(const Kind& kind, const Samples& x, Asked asked) {
  Answers answers;
  if constexpr (requires { kind.predict_proba(x); }) {
    if (asked.probabilities) answers.probabilities = kind.predict_proba(x);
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
  }
  if constexpr (Clamps<Kind>) {
    answers.clamped = 0;
    answers.predicted = as_column(kind.predict(x, &answers.clamped));
  } else {
    answers.predicted = predict_rows(kind, x);
  }
  return answers;
}

}  // namespace

std::vector<double> classes_of(const Learner& learner) {
  return std::visit([](const auto& kind) { return shape_of(kind).classes; }, learner);
}

bool gives_probabilities(const Learner& learner) {
  return std::visit(
      [](const auto& kind) {
        if constexpr (requires(const Samples& x) { kind.predict_proba(x); }) {
          return !kind.model().prob_b.empty();
        }
        return false;
      },
      learner);
}

bool clamps_inputs(const Learner& learner) {
  return std::visit([]<class Kind>(const Kind&) { return Clamps<Kind>; }, learner);
}

Answers answer(const Learner& learner, const Samples& x, Asked asked) {
  if (asked.probabilities && !gives_probabilities(learner)) {
    throw InvalidInput("the model has no class probabilities\n  hint: train an SVM with " +
                       spelled("probability", "true"));
  }
  return std::visit([&](const auto& kind) { return answer_with(kind, x, asked); }, learner);
}

}  // namespace fitlet::model
