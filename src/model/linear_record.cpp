#include "model/linear_record.hpp"

#include <algorithm>
#include <string>
#include <utility>

namespace fitlet::model {
namespace {

std::string loss_name(const LinearModel& model) {
  return std::string(linear_loss_names.at(static_cast<std::size_t>(model.loss)));
}

std::string penalty_name(const LinearModel& model) {
  return std::string(penalty_names.at(static_cast<std::size_t>(model.penalty)));
}

void write_reports(const std::vector<LinearReport>& reports, Archive& archive) {
  std::vector<std::int64_t> iterations;
  std::vector<double> objectives;
  std::vector<double> gaps;
  std::vector<std::int64_t> converged;
  for (const LinearReport& report : reports) {
    iterations.push_back(report.iterations);
    objectives.push_back(report.objective);
    gaps.push_back(report.gap);
    converged.push_back(report.converged ? 1 : 0);
  }
  archive.put_integers("linear.iterations", std::move(iterations));
  archive.put_numbers("linear.objectives", std::move(objectives));
  archive.put_numbers("linear.gaps", std::move(gaps));
  archive.put_integers("linear.converged", std::move(converged));
}

std::vector<LinearReport> read_reports(const Archive& archive) {
  const std::vector<std::int64_t> iterations = archive.integers("linear.iterations");
  const std::vector<double> objectives = archive.numbers("linear.objectives");
  const std::vector<double> gaps = archive.numbers("linear.gaps");
  const std::vector<std::int64_t> converged = archive.integers("linear.converged");
  if (objectives.size() != iterations.size() || gaps.size() != iterations.size() ||
      converged.size() != iterations.size()) {
    refuse_entry("linear.iterations");
  }
  std::vector<LinearReport> reports;
  reports.reserve(iterations.size());
  for (std::size_t k = 0; k < iterations.size(); ++k) {
    reports.push_back({iterations[k], objectives[k], gaps[k], converged[k] != 0});
  }
  return reports;
}

}  // namespace

LearnerShape shape_of(const LinearSvm& learner) {
  const LinearModel& model = learner.model();
  return {classifies(model.loss) ? Task::classify : Task::regress, model.features(), 1,
          model.classes};
}

Matrix predict_rows(const LinearSvm& learner, const Samples& x, Answers& /*answers*/) {
  return as_column(learner.predict(x));
}

Matrix score_rows(const LinearSvm& learner, const Samples& x, Answers& /*answers*/) {
  return learner.decision_function(x);
}

bool holds_training_rows(const LinearSvm& /*learner*/) { return false; }

bool has_probabilities(const LinearSvm& learner) { return !learner.model().prob_a.empty(); }

std::optional<LinearScores> linear_scores(const LinearSvm& learner) {
  const LinearModel& model = learner.model();
  LinearScores scores{Matrix::unset(model.intercept.size(), model.features()), model.intercept};
  for (std::size_t j = 0; j < model.features(); ++j) {
    for (std::size_t k = 0; k < model.intercept.size(); ++k)
      scores.coef(k, j) = model.weights(j, k);
  }
  return scores;
}

void add_facts(const LinearSvm& learner, Facts& facts) {
  const LinearModel& model = learner.model();
  facts.emplace_back("loss", loss_name(model));
  facts.emplace_back("penalty", penalty_name(model));
  const std::span<const double> weights = model.weights.values();
  facts.emplace_back("nonzero_weights",
                     std::int64_t{std::ssize(weights) - std::ranges::count(weights, 0.0)});
  facts.emplace_back("probability", has_probabilities(learner));
  if (model.reports.empty()) return;
  double objective = 0;
  for (const LinearReport& report : model.reports) objective += report.objective;
  facts.emplace_back("objective", objective);
  facts.emplace_back("dual_gap", model.gap());
  facts.emplace_back("iterations", model.iterations());
  facts.emplace_back("converged", model.converged());
}

void write_record(const LinearSvm& learner, Archive& archive) {
  const LinearModel& model = learner.model();
  archive.needs_version(2);
  archive.put_text("linear.loss", loss_name(model));
  archive.put_text("linear.penalty", penalty_name(model));
  archive.put_numbers("linear.classes", model.classes);
  archive.borrow_matrix("linear.weights", model.weights);
  archive.put_numbers("linear.intercept", model.intercept);
  archive.put_numbers("linear.prob_a", model.prob_a);
  archive.put_numbers("linear.prob_b", model.prob_b);
  archive.borrow_matrix("linear.extents", model.extents);
  archive.put_text("linear.warning", model.warning);
  write_reports(model.reports, archive);
}

LinearSvm read_record(std::type_identity<LinearSvm> /*kind*/, const Archive& archive) {
  return LinearSvm(
      {.loss = static_cast<LinearLoss>(archive.choice("linear.loss", linear_loss_names)),
       .penalty = static_cast<Penalty>(archive.choice("linear.penalty", penalty_names)),
       .classes = archive.numbers("linear.classes"),
       .weights = archive.matrix("linear.weights"),
       .intercept = archive.numbers("linear.intercept"),
       .prob_a = archive.numbers("linear.prob_a"),
       .prob_b = archive.numbers("linear.prob_b"),
       .extents = archive.matrix("linear.extents"),
       .reports = read_reports(archive),
       .warning = archive.text("linear.warning")});
}

ScoringForm form_of(const LinearSvm& learner) {
  // Two classes get a score each, of which the first is minus the second.
  LinearModel model = learner.model();
  if (model.classes.size() == 2) {
    model.weights = Matrix(model.features(), 2);
    for (std::size_t j = 0; j < model.features(); ++j) {
      model.weights(j, 1) = learner.model().weights(j, 0);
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
    return fitlet::linear_scores(x, model.weights, model.intercept);
  };
  return form;
}

}  // namespace fitlet::model
