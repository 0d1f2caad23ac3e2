#include "fitlet/scoring_form.hpp"

#include <cmath>
#include <numeric>
#include <utility>

#include "fitlet/error.hpp"
#include "linalg/select_rows.hpp"
#include "platform/memory.hpp"

namespace fitlet {
namespace {

// With the prior's factors, if the model has learned nothing.
RidgeState device_state(const OnlineRidge& ridge) {
  if (ridge.options().window > 0) {
    throw InvalidInput(
        "a model with a window cannot go on learning on a device\n"
        "  hint: use forgetting, or export it without its state");
  }
  RidgeState state = ridge.state_with_covariance();
  const std::size_t n = state.coef.columns();
  state.upper.resize(n * (n - 1) / 2);
  state.diagonal.resize(n, 1 / state.options.alpha);
  return state;
}

ScoringForm form_of(const OnlineRidge& ridge) {
  if (ridge.outputs() == 0) throw InvalidInput("the model has learned no class yet");
  LinearMap map{.weights = ridge.coef(), .largest_input = ridge.largest_input()};
  if (ridge.random_features() != nullptr) map.random_features = *ridge.random_features();
  return {.map = std::move(map),
          .intercepts = ridge.intercept(),
          .means = ridge.feature_means(),
          .spreads = ridge.feature_spreads(),
          .scores = [&ridge](const Samples& x) { return ridge.predict(x); },
          .online_state = [&ridge] { return device_state(ridge); }};
}

ScoringForm form_of(const OnlineRidgeClassifier& classifier) {
  ScoringForm form = form_of(classifier.indicators());
  std::get<LinearMap>(form.map).weights = classifier.coef();
  form.intercepts = classifier.intercept();
  form.rule = DecisionRule::highest;
  form.scores = [&classifier](const Samples& x) { return classifier.decision_function(x); };
  return form;
}

ScoringForm form_of(const OnlineRidgeMultiLabel& labeller) {
  ScoringForm form = form_of(labeller.scores());
  form.rule = DecisionRule::each_positive;
  return form;
}

// The support vectors stand in for the training rows. This is Welford's update.
void measure_vectors(const SvmModel& model, ScoringForm& form) {
  const Samples vectors(model.support_vectors);
  form.means.assign(model.features, 0.0);
  std::vector<double> variances(model.features);
  std::vector<double> values(model.features);
  for (std::size_t row = 0; row < vectors.rows(); ++row) {
    linalg::read_row(vectors, row, values);
    for (std::size_t j = 0; j < values.size(); ++j) {
      const double gap = values[j] - form.means[j];
      form.means[j] += gap / static_cast<double>(row + 1);
      variances[j] += gap * (values[j] - form.means[j]) / static_cast<double>(vectors.rows());
    }
  }
  for (const double variance : variances) form.spreads.push_back(std::sqrt(variance));
}

Matrix dense_weights(const SvmPredictor& predictor) {
  const SampleMatrix weights = predictor.coef();
  const Samples rows(weights);
  platform::require_memory(static_cast<double>(sizeof(double) * rows.rows() * rows.columns()),
                           "the model's weights, with their zeros", "export a smaller model");
  Matrix dense(rows.rows(), rows.columns());
  for (std::size_t row = 0; row < rows.rows(); ++row) linalg::read_row(rows, row, dense.row(row));
  return dense;
}

KernelExpansion expansion_of(const SvmModel& model) {
  std::vector<std::int64_t> ends = model.n_support;
  if (model.classes.empty()) ends = {static_cast<std::int64_t>(model.dual_coef.columns()), 0};
  std::partial_sum(ends.begin(), ends.end(), ends.begin());
  return {model.kernel, model.support_vectors, std::move(ends), model.dual_coef};
}

DecisionRule rule_of(const SvmModel& model) {
  if (regresses(model.type)) return DecisionRule::values;
  if (!classifies(model.type)) return DecisionRule::inlier_if_positive;
  return model.break_ties && model.classes.size() > 2 ? DecisionRule::vote_breaking_ties
                                                      : DecisionRule::vote;
}

ScoringForm form_of(const SvmPredictor& predictor) {
  const SvmModel& model = predictor.model();
  if (model.kernel.type == KernelType::precomputed) {
    throw InvalidInput("a model with a precomputed kernel cannot be exported: it has no kernel");
  }
  ScoringForm form{
      .map = LinearMap(),
      .intercepts = model.intercept,
      .rule = rule_of(model),
      .scores = [&predictor](const Samples& x) { return predictor.decision_function(x); }};
  measure_vectors(model, form);
  if (model.classes.size() == 1) {
    // There is no pair, so the one class gets a score of 0.
    form.map = LinearMap{Matrix(1, model.features)};
    form.intercepts = {0.0};
    form.rule = DecisionRule::highest;
    form.scores = [](const Samples& x) { return Matrix(x.rows(), 1); };
    return form;
  }
  if (classifies(model.type)) {
    form.prob_a = model.prob_a;
    form.prob_b = model.prob_b;
  }
  if (model.kernel.type == KernelType::linear) {
    form.map = LinearMap{dense_weights(predictor)};
  } else {
    form.map = expansion_of(model);
  }
  return form;
}

ScoringForm form_of(const FixedPointSvm& svm) {
  ScoringForm form = form_of(svm.as_floating_point());
  std::get<KernelExpansion>(form.map).fixed_point = {svm.format(), svm.gamma_log2()};
  form.scores = [&svm](const Samples& x) { return svm.decision_function(x); };
  return form;
}

ScoringForm form_of(const LinearSvm& svm) {
  // Two classes get a score each, of which the first is minus the second.
  LinearModel model = svm.model();
  if (model.classes.size() == 2) {
    model.weights = Matrix(model.features(), 2);
    for (std::size_t j = 0; j < model.features(); ++j) {
      model.weights(j, 1) = svm.model().weights(j, 0);
      model.weights(j, 0) = -model.weights(j, 1);
    }
    model.intercept = {-model.intercept[0], model.intercept[0]};
    if (!model.prob_a.empty()) {
      model.prob_a = {model.prob_a[0], model.prob_a[0]};
      model.prob_b = {-model.prob_b[0], model.prob_b[0]};
    }
  }
  LinearMap map{Matrix(model.intercept.size(), model.features())};
  for (std::size_t j = 0; j < model.features(); ++j) {
    for (std::size_t k = 0; k < map.weights.rows(); ++k) map.weights(k, j) = model.weights(j, k);
  }
  ScoringForm form{.map = std::move(map),
                   .intercepts = model.intercept,
                   .rule = model.classes.empty() ? DecisionRule::values : DecisionRule::highest,
                   .prob_a = model.prob_a,
                   .prob_b = model.prob_b,
                   .means = std::vector<double>(model.features()),
                   .spreads = std::vector<double>(model.features())};
  for (std::size_t k = 0; k < model.extents.rows(); ++k) {
    const auto feature = static_cast<std::size_t>(model.extents(k, 0));
    form.means[feature] = model.extents(k, 1);
    form.spreads[feature] = model.extents(k, 2);
  }
  form.scores = [model = std::move(model)](const Samples& x) {
    return linear_scores(x, model.weights, model.intercept);
  };
  return form;
}

}  // namespace

ScoringForm scoring_form(const Model& model) {
  return std::visit([](const auto& learner) { return form_of(learner); }, model.learner);
}

}  // namespace fitlet
