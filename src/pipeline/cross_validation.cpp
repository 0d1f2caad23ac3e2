#include "pipeline/cross_validation.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <set>
#include <utility>

#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "learners/common/class_weights.hpp"
#include "linalg/rows.hpp"
#include "linalg/samples.hpp"
#include "linalg/select_rows.hpp"
#include "model/answers.hpp"
#include "transform/scaling.hpp"

namespace fitlet::pipeline {
namespace {

/// Test rows predicted between two looks for a cancellation. With many more, Ctrl-C waits for a
/// large model; with far fewer, its support vectors are read too often.
constexpr std::size_t rows_per_poll = 4096;

constexpr const char* needs_two_classes =
    "two classes; for more, use such as f1_macro or balanced_accuracy";

double error_of(const Metrics& metrics, Task task) {
  return task == Task::regress ? metrics.errors().mean_squared_error() : metrics.errors().error();
}

// The mean of the folds' scores, each counting as its test rows weigh.
double mean_by_weight(std::span<const double> scores, std::span<const Fold> folds,
                      std::span<const double> weights) {
  double sum = 0;
  double total = 0;
  for (std::size_t fold = 0; fold < folds.size(); ++fold) {
    for (const std::uint32_t row : folds[fold].test) {
      const double weight = weights.empty() ? 1 : weights[row];
      sum += weight * scores[fold];
      total += weight;
    }
  }
  return sum / total;
}

Samples slice(const Samples& x, std::size_t first, std::size_t count) {
  if (x.dense()) return x.dense()->slice_rows(first, count);
  return linalg::slice_rows(*x.sparse(), first, first + count);
}

bool has_one_value(const MatrixView& y) {
  for (std::size_t row = 1; row < y.rows(); ++row) {
    if (y(row, 0) != y(0, 0)) return false;
  }
  return true;
}

/// Writes NaN in the gaps of `part`, whose rows had the given numbers among all rows.
void reopen_gaps(Matrix& part, std::span<const std::uint32_t> rows,
                 std::span<const std::size_t> gaps) {
  for (std::size_t i = 0; i < rows.size(); ++i) {
    const std::size_t start = rows[i] * part.columns();
    for (auto gap = std::ranges::lower_bound(gaps, start);
         gap != gaps.end() && *gap < start + part.columns(); ++gap) {
      part(i, *gap - start) = std::nan("");
    }
  }
}

/// The mean of each column's values, if it has any. That of equal values is exact, so a constant
/// column stays one.
std::vector<std::optional<double>> means_of_values(const Matrix& x,
                                                   std::span<const double> weights) {
  std::vector<std::optional<double>> means(x.columns());
  std::vector<double> totals(x.columns());
  for (std::size_t i = 0; i < x.rows(); ++i) {
    const double weight = weights.empty() ? 1 : weights[i];
    for (std::size_t j = 0; j < x.columns(); ++j) {
      if (std::isnan(x(i, j))) continue;
      totals[j] += weight;
      const double mean = means[j].value_or(0);
      means[j] = mean + weight / totals[j] * (x(i, j) - mean);
    }
  }
  return means;
}

/// The fills that the rows came with would tell a fold's model of its test rows.
void refill_gaps(CrossValidation::Round& round, const Fold& fold,
                 std::span<const std::size_t> gaps) {
  auto& train = std::get<Matrix>(round.train.x);
  auto& test = std::get<Matrix>(round.test.x);
  reopen_gaps(train, fold.train, gaps);
  reopen_gaps(test, fold.test, gaps);
  const auto means = means_of_values(train, round.train.weights);
  for (Matrix* const part : {&train, &test}) {
    for (std::size_t i = 0; i < part->rows(); ++i) {
      for (std::size_t j = 0; j < means.size(); ++j) {
        // A model leaves out a column that is empty in its training rows.
        if (!means[j] || std::isnan((*part)(i, j))) (*part)(i, j) = means[j].value_or(0);
      }
    }
  }
}

std::vector<Fold> weighted_folds(const Experiment& experiment) {
  require_valid_rows(experiment);
  if (experiment.folds.empty()) throw InvalidInput("there are no folds");
  const std::size_t rows = experiment.x.rows();
  const std::span<const double> weights = experiment.options.sample_weight;
  std::vector<Fold> folds(experiment.folds.begin(), experiment.folds.end());
  for (Fold& fold : folds) {
    for (auto* const part : {&fold.train, &fold.test}) {
      if (part->empty() || std::ranges::max(*part) >= rows) {
        throw InvalidInput(
            fmt::format("each fold needs training rows and test rows, numbered below {}", rows));
      }
      if (!weights.empty()) std::erase_if(*part, [&](auto row) { return weights[row] == 0; });
      if (part->empty()) throw InvalidInput("all training or test rows of a fold have weight 0");
    }
    if (!experiment.by_class) continue;
    std::ranges::sort(fold.train, {},
                      [&](auto row) { return std::pair(experiment.y(row, 0), row); });
  }
  return folds;
}

// R^2 and the measures of a class compare a fold's test rows with each other, and weights count
// only against those of the other rows. None of that works where a fold's targets are all the same,
// as in leave-one-out. Where that is so of only some folds, they count as in scikit-learn, unless
// they are a regression's single rows, for which it has no R^2.
bool must_pool(const Experiment& experiment, std::span<const Fold> folds) {
  const auto is_single = [](const Fold& fold) { return fold.test.size() == 1; };
  if (experiment.task == Task::regress && std::ranges::any_of(folds, is_single)) return true;
  if (experiment.task != Task::regress && experiment.task != Task::classify) return false;
  return std::ranges::all_of(folds, [&](const Fold& fold) {
    return std::ranges::all_of(fold.test, [&](std::uint32_t row) {
      return experiment.y(row, 0) == experiment.y(fold.test[0], 0);
    });
  });
}

}  // namespace

void require_valid_rows(const Experiment& experiment) {
  const std::size_t rows = experiment.x.rows();
  const std::span<const double> weights = experiment.options.sample_weight;
  for (const auto& [name, count] : {std::pair("y", experiment.y.rows()),
                                    {"sample_weight", weights.empty() ? rows : weights.size()}}) {
    if (count == rows) continue;
    throw InvalidInput(fmt::format("X has {} rows, but {} has {}", rows, name, count));
  }
  if (experiment.x.sparse() && !experiment.options.gaps.empty())
    throw InvalidInput("sparse rows have no gaps to fill");
  linalg::require_valid_samples(experiment.x, "X", runtime::Context(experiment.n_jobs));
  linalg::require_valid_values(experiment.y, "y");
  if (experiment.task == Task::classify && has_one_value(experiment.y)) {
    throw InvalidInput("y has only 1 class, and a classifier needs two or more");
  }
}

CrossValidation::CrossValidation(Experiment experiment, std::size_t settings,
                                 const std::function<bool(const SvmProgress&)>& progress)
    : experiment_(std::move(experiment)),
      scoring_(scoring_named(experiment_.options.scoring, experiment_.task)),
      folds_(weighted_folds(experiment_)),
      pooled_(must_pool(experiment_, folds_)),
      settings_(settings),
      trials_(settings * folds_.size()),
      monitor_(progress, trials_.size()) {
  // The scores of different fits are not on one scale, so they cannot be ranked together.
  if (pooled_ && !scoring_.by_row && (scoring_.needs.scores || scoring_.needs.probabilities)) {
    throw InvalidInput(fmt::format(
        "{} is not defined, since each fold's test rows are of one class\n  hint: use fewer folds",
        spelled("scoring", scoring_.name)));
  }
}

void CrossValidation::run(std::size_t batches, const runtime::Context& context,
                          const std::function<void(Round&, std::size_t)>& fit) {
  monitor_.run_tasks(folds_.size() * batches, context,
                     [&](std::size_t task, std::size_t, const runtime::Context& team) {
                       Round round = round_of(task % folds_.size(), team);
                       const std::size_t batch = task / folds_.size();
                       if (experiment_.task != Task::classify || !has_one_value(round.train.y))
                         return fit(round, batch);
                       if (batch == 0) record_one_class(round);
                     });
}

void CrossValidation::weigh_classes(Round& round, const std::map<double, double>& class_weight,
                                    bool balance) const {
  const ValidationOptions& options = experiment_.options;
  if (!options.by_class_weight || !options.scoring.empty()) return;
  if (class_weight.empty() && !balance) return;
  round.class_weight = learners::class_weights(
      class_weight, balance, learners::class_totals(round.train.y.values(), round.train.weights));
}

Rows CrossValidation::rows_of(std::span<const std::uint32_t> rows, const Fold& fold,
                              const runtime::Context& team) const {
  const std::span<const double> weights = experiment_.options.sample_weight;
  Rows part{.y = std::get<Matrix>(linalg::select_rows(experiment_.y, rows, team))};
  if (!weights.empty()) {
    for (const std::uint32_t row : rows) part.weights.push_back(weights[row]);
  }
  if (!experiment_.precomputed) {
    part.x = linalg::select_rows(experiment_.x, rows, team);
    return part;
  }
  Matrix& values = part.x.emplace<Matrix>(rows.size(), fold.train.size());
  for (std::size_t i = 0; i < values.rows(); ++i) {
    for (std::size_t j = 0; j < values.columns(); ++j) {
      values(i, j) = (*experiment_.x.dense())(rows[i], fold.train[j]);
    }
  }
  return part;
}

CrossValidation::Round CrossValidation::round_of(std::size_t fold, const runtime::Context& team) {
  const Fold& cut = folds_[fold];
  Round round{fold, rows_of(cut.train, cut, team), rows_of(cut.test, cut, team)};
  const std::span<const std::size_t> gaps = experiment_.options.gaps;
  if (!gaps.empty() && !experiment_.precomputed) refill_gaps(round, cut, gaps);
  monitor_.poll();
  const Scaler scaler = transform::fit_scaler(
      round.train.x, experiment_.precomputed ? Scaling::none : experiment_.scaling,
      round.train.weights, team);
  monitor_.poll();
  transform::apply_scaler(scaler, round.train.x, team);
  transform::apply_scaler(scaler, round.test.x, team);
  return round;
}

// A fold that has lost every other class can only answer the one that is left.
void CrossValidation::record_one_class(const Round& round) {
  const double label = round.train.y(0, 0);
  const Answers answers{Matrix(round.test.size(), 1, label)};
  Metrics metrics(Task::classify, 1, {label});
  metrics.add(answers, round.test.y, round.test.weights);
  Trial trial;
  trial.predicted.assign(round.test.size(), label);
  for (std::size_t setting = 0; setting < settings_; ++setting) {
    keep(round, setting, metrics, trial);
  }
}

void CrossValidation::record(const Round& round, std::size_t setting, const Learner& fitted,
                             const Samples& test_x, FitReport report) {
  const Rows& test = round.test;
  const std::vector<double> classes = model::classes_of(fitted);
  const double asked_for = experiment_.options.pos_label;
  const bool lacks_it = classes.size() == 2 && std::ranges::count(classes, asked_for) == 0;
  Metrics metrics(experiment_.task, test.y.columns(), classes, lacks_it ? classes[1] : asked_for);
  // Exact scores cost more than a vote, so a grid takes them only if it is ranked by them.
  const Asked asked{.scores = classes.size() == 2 && (settings_ == 1 || scoring_.needs.scores),
                    .probabilities = scoring_.needs.probabilities};

  Trial trial{.fit = std::move(report)};
  for (std::size_t first = 0; first < test.size(); first += rows_per_poll) {
    const std::size_t count = std::min(rows_per_poll, test.size() - first);
    const Answers answers = model::answer(fitted, slice(test_x, first, count), asked);
    const std::span<const double> weights = test.weights;
    metrics.add(answers, MatrixView(test.y).slice_rows(first, count),
                weights.empty() ? weights : weights.subspan(first, count));
    std::ranges::copy(answers.predicted.values(), std::back_inserter(trial.predicted));
    monitor_.poll();
  }
  keep(round, setting, metrics, std::move(trial));
}

void CrossValidation::keep(const Round& round, std::size_t setting, const Metrics& metrics,
                           Trial trial) {
  trial.error = error_of(metrics, experiment_.task);
  if (experiment_.task == Task::multilabel) {
    trial.score = 1 - trial.error;
  } else {
    trial.score =
        round.class_weight.empty() ? scoring_.of(metrics) : metrics.accuracy(round.class_weight);
  }
  if (pooled_) trial.class_weight = round.class_weight;
  if (std::isnan(trial.score) && (!pooled_ || scoring_.needs.probabilities)) {
    throw InvalidInput(fmt::format(
        "{} is not defined on fold {}\n  hint: it needs {}", spelled("scoring", scoring_.name),
        round.fold + 1,
        metrics.classes_met().size() > 2 && !scoring_.needs.probabilities
            ? needs_two_classes
            : "every class among each fold's training rows and its test rows; use fewer folds"));
  }
  metrics.add_class_facts("cv", trial.measures);
  if (settings_ > 1 && !pooled_) trial.predicted = std::vector<double>();
  monitor_.add_iterations(trial.fit.iterations);
  monitor_.finish_problem();
  trials_[setting * folds_.size() + round.fold] = std::move(trial);
}

std::function<bool(const SvmProgress&)> CrossValidation::polling() {
  return [this](const SvmProgress&) {
    monitor_.poll();
    return true;
  };
}

std::span<const Trial> CrossValidation::trials(std::size_t setting) const {
  return std::span(trials_).subspan(setting * folds_.size(), folds_.size());
}

ValidationScore CrossValidation::score(std::size_t setting) const {
  const auto folds = static_cast<double>(folds_.size());
  ValidationScore result;
  std::map<std::string, std::pair<double, std::size_t>> sums_and_counts;
  const std::span<const Trial> own = trials(setting);
  for (const Trial& trial : own) {
    result.fold_scores.push_back(trial.score);
    result.score += trial.score;
    result.error += trial.error / folds;
    for (const auto& [name, value] : trial.measures) {
      sums_and_counts[name].first += std::get<double>(value);
      ++sums_and_counts[name].second;
    }
  }
  result.score /= folds;
  for (const auto& [name, value] : own.front().measures) {
    const auto [sum, count] = sums_and_counts[name];
    if (count == folds_.size()) result.measures.emplace_back(name, sum / folds);
  }
  if (pooled_) pool(setting, result);
  return result;
}

Metrics CrossValidation::pooled_metrics(std::size_t setting, bool by_class_weight) const {
  const MatrixView& y = experiment_.y;
  const std::span<const double> weights = experiment_.options.sample_weight;
  std::set<double> classes;
  for (std::size_t row = 0; experiment_.task == Task::classify && row < y.rows(); ++row) {
    if (weights.empty() || weights[row] != 0) classes.insert(y(row, 0));
  }
  const double asked_for = experiment_.options.pos_label;
  const bool lacks_it = classes.size() == 2 && !classes.contains(asked_for);
  Metrics metrics(experiment_.task, y.columns(), {classes.begin(), classes.end()},
                  lacks_it ? *classes.rbegin() : asked_for);
  Answers answer{Matrix(1, y.columns())};
  for (std::size_t fold = 0; fold < folds_.size(); ++fold) {
    const Trial& trial = trials(setting)[fold];
    const double* predicted = trial.predicted.data();
    for (const std::uint32_t row : folds_[fold].test) {
      std::copy_n(predicted, y.columns(), answer.predicted.values().begin());
      predicted += y.columns();
      double weight = weights.empty() ? 1 : weights[row];
      if (by_class_weight && trial.class_weight.contains(y(row, 0))) {
        weight *= trial.class_weight.at(y(row, 0));
      }
      metrics.add(answer, y.slice_rows(row, 1), {&weight, 1});
    }
  }
  return metrics;
}

void CrossValidation::pool(std::size_t setting, ValidationScore& result) const {
  const Metrics metrics = pooled_metrics(setting, false);
  result.measures.clear();
  metrics.add_class_facts("cv", result.measures);

  const bool row_weights = !experiment_.options.sample_weight.empty();
  const bool class_weights = std::ranges::any_of(
      trials(setting), [](const Trial& trial) { return !trial.class_weight.empty(); });
  if (row_weights) result.error = error_of(metrics, experiment_.task);
  if (scoring_.by_row && !row_weights && !class_weights) return;

  if (scoring_.needs.probabilities) {
    result.score = mean_by_weight(result.fold_scores, folds_, experiment_.options.sample_weight);
  } else {
    result.score = scoring_.of(class_weights ? pooled_metrics(setting, true) : metrics);
  }
  if (std::isnan(result.score)) {
    throw InvalidInput(fmt::format("{} is not defined\n  hint: it needs {}",
                                   spelled("scoring", scoring_.name), needs_two_classes));
  }
  std::ranges::fill(result.fold_scores, result.score);
}

std::vector<double> CrossValidation::predicted() const {
  std::vector<double> predicted(experiment_.x.rows(), std::nan(""));
  for (std::size_t fold = 0; fold < folds_.size(); ++fold) {
    for (std::size_t i = 0; i < folds_[fold].test.size(); ++i) {
      predicted[folds_[fold].test[i]] = trials_[fold].predicted[i];
    }
  }
  return predicted;
}

std::string CrossValidation::warning() const {
  const auto stopped = [](const Trial& trial) { return !trial.fit.warning.empty(); };
  const auto first = std::ranges::find_if(trials_, stopped);
  if (first == trials_.end()) return {};
  return fmt::format("in {} of {} fits: {}", std::ranges::count_if(trials_, stopped),
                     trials_.size(), first->fit.warning);
}

}  // namespace fitlet::pipeline
