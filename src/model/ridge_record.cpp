#include <algorithm>
#include <ranges>
#include <utility>

#include "model/ridge_record.hpp"

namespace fitlet::model {
LearnerShape shape_of(const OnlineRidge& learner) {
  return {Task::regress, learner.features(), learner.outputs()};
}

void add_facts(const OnlineRidge& learner, Facts& facts) {
  const RidgeOptions& options = learner.options();
  facts.emplace_back("rows", static_cast<std::int64_t>(learner.rows_seen()));
  facts.emplace_back("alpha", options.alpha);
  facts.emplace_back("fit_intercept", options.fit_intercept);
  if (options.forgetting < 1.0) facts.emplace_back("forgetting", options.forgetting);
  if (options.window > 0) facts.emplace_back("window", static_cast<std::int64_t>(options.window));
  if (options.time_window.span > 0.0) {
    facts.emplace_back(options.time_window.dated ? "time_window_seconds" : "time_window",
                       options.time_window.span);
  }
  if (options.huber > 0.0) facts.emplace_back("huber", options.huber);
  if (options.random_features > 0) {
    facts.emplace_back("random_features", static_cast<std::int64_t>(options.random_features));
    facts.emplace_back("gamma", options.gamma);
  }
}

void write_record(const OnlineRidge& learner, Archive& archive) {
  RidgeState state = learner.state();
  archive.put_number("ridge.alpha", state.options.alpha);
  archive.put_integer("ridge.fit_intercept", state.options.fit_intercept ? 1 : 0);
  archive.put_number("ridge.forgetting", state.options.forgetting);
  archive.put_integer("ridge.window", static_cast<std::int64_t>(state.options.window));
  archive.put_integer("ridge.random_features",
                      static_cast<std::int64_t>(state.options.random_features));
  archive.put_number("ridge.gamma", state.options.gamma);
  archive.put_integer("ridge.random_state", static_cast<std::int64_t>(state.options.random_state));
  archive.put_integer("ridge.rows_seen", static_cast<std::int64_t>(state.rows_seen));
  archive.put_matrix("ridge.coef", std::move(state.coef));
  archive.put_matrix("ridge.means", std::move(state.means));
  archive.put_numbers("ridge.upper", std::move(state.upper));
  archive.put_numbers("ridge.diagonal", std::move(state.diagonal));
  archive.put_numbers("ridge.information", std::move(state.information));
  if (state.factor.rows() > 0) archive.put_matrix("ridge.factor", std::move(state.factor));
  if (state.largest_input > 0.0) archive.put_number("ridge.largest_input", state.largest_input);
  archive.put_number("ridge.weight_sum", state.weight_sum);
  archive.put_numbers("ridge.penalty", std::move(state.penalty));
  archive.put_matrix("ridge.sums", std::move(state.sums));
  archive.put_numbers("ridge.peaks", std::move(state.peaks));
  archive.put_matrix("ridge.kept_rows", std::move(state.kept_rows));
  if (state.options.time_window.span > 0.0) {
    archive.needs_version(2);
    archive.put_number("ridge.time_window", state.options.time_window.span);
    archive.put_integer("ridge.dated", state.options.time_window.dated ? 1 : 0);
    archive.put_matrix("ridge.kept_times", std::move(state.kept_times));
  }
  archive.put_integer("ridge.removals", static_cast<std::int64_t>(state.removals));
  archive.put_matrix("ridge.frequencies", std::move(state.frequencies));
  archive.put_numbers("ridge.phases", std::move(state.phases));
  archive.put_integers("ridge.lineage", state.lineage.words());
  if (state.options.huber == 0.0) return;
  archive.needs_version(2);
  archive.put_number("ridge.huber", state.options.huber);
  archive.put_matrix("ridge.residuals", std::move(state.residuals));
  archive.put_matrix("ridge.first_rows", std::move(state.first_rows));
}

OnlineRidge read_record(std::type_identity<OnlineRidge> /*kind*/, const Archive& archive) {
  RidgeState state;
  state.options.alpha = archive.number("ridge.alpha");
  state.options.fit_intercept = archive.flag("ridge.fit_intercept");
  state.options.forgetting = archive.number("ridge.forgetting");
  state.options.window = static_cast<std::size_t>(archive.integer("ridge.window"));
  state.options.random_features =
      static_cast<std::size_t>(archive.integer("ridge.random_features"));
  state.options.gamma = archive.number("ridge.gamma");
  state.options.random_state =
      static_cast<std::uint64_t>(archive.integer("ridge.random_state", INT64_MIN));
  state.rows_seen = static_cast<std::uint64_t>(archive.integer("ridge.rows_seen"));
  state.coef = archive.matrix("ridge.coef");
  state.means = archive.matrix("ridge.means");
  state.upper = archive.numbers("ridge.upper");
  state.diagonal = archive.numbers("ridge.diagonal");
  if (archive.has("ridge.information")) state.information = archive.numbers("ridge.information");
  if (archive.has("ridge.factor.values")) state.factor = archive.matrix("ridge.factor");
  if (archive.has("ridge.largest_input"))
    state.largest_input = archive.number("ridge.largest_input");
  state.weight_sum = archive.number("ridge.weight_sum");
  state.penalty = archive.numbers("ridge.penalty");
  state.sums = archive.matrix("ridge.sums");
  state.peaks = archive.numbers("ridge.peaks");
  state.kept_rows = archive.matrix("ridge.kept_rows");
  if (archive.has("ridge.time_window")) {
    state.options.time_window = {archive.number("ridge.time_window"), archive.flag("ridge.dated")};
    state.kept_times = archive.matrix("ridge.kept_times");
  }
  state.removals = static_cast<std::uint64_t>(archive.integer("ridge.removals"));
  state.frequencies = archive.matrix("ridge.frequencies");
  state.phases = archive.numbers("ridge.phases");
  if (archive.has("ridge.lineage")) state.lineage = Lineage(archive.integers("ridge.lineage"));
  if (archive.has("ridge.huber")) {
    state.options.huber = archive.number("ridge.huber");
    state.residuals = archive.matrix("ridge.residuals");
    state.first_rows = archive.matrix("ridge.first_rows");
  }
  return OnlineRidge(state);
}

LearnerShape shape_of(const OnlineRidgeClassifier& learner) {
  return {Task::classify,
          learner.indicators().features(),
          1,
          {learner.classes().begin(), learner.classes().end()}};
}

void add_facts(const OnlineRidgeClassifier& learner, Facts& facts) {
  add_facts(learner.indicators(), facts);
  if (has_probabilities(learner)) facts.emplace_back("probability", true);
}

bool has_probabilities(const OnlineRidgeClassifier& learner) {
  return learner.class_options().probability;
}

void write_record(const OnlineRidgeClassifier& learner, Archive& archive) {
  write_record(learner.indicators(), archive);
  archive.put_integers("ridge.classes", {learner.classes().begin(), learner.classes().end()});
  const RidgeClassOptions& options = learner.class_options();
  if (options.weighs_classes()) {
    archive.needs_version(2);
    const auto labels = std::views::keys(options.class_weight);
    const auto weights = std::views::values(options.class_weight);
    archive.put_integers("ridge.weighted_classes", {labels.begin(), labels.end()});
    archive.put_numbers("ridge.class_weight", {weights.begin(), weights.end()});
    archive.put_integer("ridge.balance_classes", options.balance_classes ? 1 : 0);
  }
  if (options.probability) {
    archive.needs_version(2);
    archive.borrow_matrix("ridge.calibration.filters", learner.calibration().filters);
    archive.put_number("ridge.calibration.rows", learner.calibration().rows);
    archive.put_number("ridge.calibration.weight", learner.calibration().weight);
  }
}

OnlineRidgeClassifier read_record(std::type_identity<OnlineRidgeClassifier> /*kind*/,
                                  const Archive& archive) {
  const auto labels_in = [&](const std::string& name) {
    const std::vector<std::int64_t> labels = archive.integers(name);
    if (!std::ranges::all_of(labels, std::in_range<int, std::int64_t>)) refuse_entry(name);
    return std::vector<int>(labels.begin(), labels.end());
  };
  RidgeClassOptions options{.probability = archive.has("ridge.calibration.rows")};
  if (archive.has("ridge.class_weight")) {
    const std::vector<int> labels = labels_in("ridge.weighted_classes");
    const std::vector<double> weights = archive.numbers("ridge.class_weight");
    if (weights.size() != labels.size()) refuse_entry("ridge.class_weight");
    for (std::size_t k = 0; k < labels.size(); ++k) options.class_weight[labels[k]] = weights[k];
    options.balance_classes = archive.flag("ridge.balance_classes");
  }
  RidgeCalibration calibration;
  if (options.probability) {
    calibration = {archive.matrix("ridge.calibration.filters"),
                   archive.number("ridge.calibration.rows"),
                   archive.number("ridge.calibration.weight")};
  }
  return {read_record(std::type_identity<OnlineRidge>(), archive), labels_in("ridge.classes"),
          std::move(options), std::move(calibration)};
}

LearnerShape shape_of(const OnlineRidgeMultiLabel& learner) {
  return {Task::multilabel, learner.scores().features(), learner.scores().outputs()};
}

void add_facts(const OnlineRidgeMultiLabel& learner, Facts& facts) {
  add_facts(learner.scores(), facts);
}

void write_record(const OnlineRidgeMultiLabel& learner, Archive& archive) {
  write_record(learner.scores(), archive);
}

OnlineRidgeMultiLabel read_record(std::type_identity<OnlineRidgeMultiLabel> /*kind*/,
                                  const Archive& archive) {
  return OnlineRidgeMultiLabel(read_record(std::type_identity<OnlineRidge>(), archive));
}

bool holds_training_rows(const OnlineRidge& learner) { return learner.holds_training_rows(); }

bool holds_training_rows(const OnlineRidgeClassifier& learner) {
  return holds_training_rows(learner.indicators());
}

bool holds_training_rows(const OnlineRidgeMultiLabel& learner) {
  return holds_training_rows(learner.scores());
}

}  // namespace fitlet::model
