#include "fitlet/metrics.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>

#include "fitlet/text.hpp"

namespace fitlet {
namespace {

using Ranked = Metrics::Ranked;

constexpr double not_applicable = std::numeric_limits<double>::quiet_NaN();

/// The AUC of each class against the rest keeps a score for every row and class. Past this many
/// classes that would outweigh the rows themselves, and it is left out.
constexpr std::size_t most_classes_to_rank = 100;

/// The weight of the rows at or above a threshold.
struct Above {
  double positives = 0.0;
  double negatives = 0.0;
};

struct RankMeasures {
  double roc_auc = not_applicable;
  double average_precision = not_applicable;
};

/// Lowers a threshold past each distinct score. The area under the ROC curve is summed by
/// trapezoids, so that a tie counts half. Average precision is the mean, over the positive rows, of
/// the precision at the threshold that first takes each in.
RankMeasures measure_ranks(std::vector<Ranked> rows) {
  if (rows.empty()) return {};
  std::ranges::sort(rows, std::greater(), &Ranked::score);
  double area = 0.0;
  double precisions = 0.0;
  Above before;
  Above after;
  for (std::size_t row = 0; row < rows.size(); ++row) {
    const double weight = rows[row].signed_weight;
    (weight > 0 ? after.positives : after.negatives) += std::fabs(weight);
    if (row + 1 < rows.size() && rows[row + 1].score == rows[row].score) continue;
    area += (after.negatives - before.negatives) * (before.positives + after.positives) / 2;
    precisions += (after.positives - before.positives) * after.positives /
                  (after.positives + after.negatives);
    before = after;
  }
  const double pairs = after.positives * after.negatives;
  return {pairs > 0 ? area / pairs : not_applicable,
          after.positives > 0 ? precisions / after.positives : 0.0};
}

}  // namespace

Metrics::Metrics(Task task, std::size_t outputs, std::vector<double> classes, double pos_label)
    : task_(task), classes_(std::move(classes)), pos_label_(pos_label), errors_(task, outputs) {}

void Metrics::add(const Answers& answers, const MatrixView& targets,
                  std::span<const double> weights) {
  std::vector<double> target(targets.columns());
  for (std::size_t row = 0; row < targets.rows(); ++row) {
    const double weight = weights.empty() ? 1.0 : weights[row];
    if (weight == 0.0) continue;
    for (std::size_t output = 0; output < target.size(); ++output) {
      target[output] = targets(row, output);
    }
    errors_.add(answers.predicted.row(row), target, weight);
    if (task_ == Task::classify || task_ == Task::outliers) {
      add_class_row(answers, row, target[0], weight);
    }
  }
}

void Metrics::add_class_row(const Answers& answers, std::size_t row, double target, double weight) {
  const auto [cell, is_new] = confusion_.try_emplace({target, answers.predicted(row, 0)});
  cell->second += weight;
  if (is_new && std::ranges::count(classes_, target) == 0) met_unknown_class_ = true;

  if (classes_.size() == 2 && answers.scores.rows() > 0) {
    const double towards_positive = pos_label_ == classes_[1] ? 1.0 : -1.0;
    by_score_.push_back(
        {towards_positive * answers.scores(row, 0), target == pos_label_ ? weight : -weight});
  }
  if (answers.probabilities.rows() == 0) return;
  if (classes_.size() <= most_classes_to_rank) by_probability_.resize(classes_.size());
  loss_weight_ += weight;
  for (std::size_t place = 0; place < classes_.size(); ++place) {
    const double probability = answers.probabilities(row, place);
    const bool is_target = classes_[place] == target;
    // scikit-learn's floor keeps one row from making the loss infinite.
    constexpr double floor = std::numeric_limits<double>::epsilon();
    if (is_target) loss_ -= weight * std::log(std::max(probability, floor));
    if (by_probability_.empty()) continue;
    by_probability_[place].push_back({probability, is_target ? weight : -weight});
  }
}

std::map<double, Metrics::ClassTotals> Metrics::class_totals() const {
  std::map<double, ClassTotals> totals;
  for (const auto& [cell, weight] : confusion_) {
    totals[cell.first].actual += weight;
    totals[cell.second].predicted += weight;
    if (cell.first == cell.second) totals[cell.first].found += weight;
  }
  return totals;
}

void Metrics::set_pos_label(double label) {
  if (std::exchange(pos_label_, label) == label) return;
  for (Ranked& row : by_score_) row = {-row.score, -row.signed_weight};
}

std::vector<double> Metrics::totals() const {
  std::map<double, ClassTotals> all = class_totals();
  std::vector<double> own;
  own.reserve(classes_.size());
  for (const double label : classes_) own.push_back(all[label].actual);
  return own;
}

double Metrics::baseline_error() const {
  if (task_ == Task::regress) return std::sqrt(errors_.target_variance());
  double wrong = 0.0;
  if (task_ == Task::multilabel) {
    for (const double share : errors_.target_means()) wrong += std::min(share, 1 - share);
    return wrong / static_cast<double>(errors_.target_means().size());
  }
  double commonest = 0.0;
  double all = 0.0;
  for (const auto& [label, totals] : class_totals()) {
    commonest = std::max(commonest, totals.actual);
    all += totals.actual;
  }
  return (all - commonest) / all;
}

double Metrics::accuracy(const std::map<double, double>& class_weight) const {
  double found = 0.0;
  double all = 0.0;
  for (const auto& [label, totals] : class_totals()) {
    const double weight = class_weight.contains(label) ? class_weight.at(label) : 1.0;
    found += weight * totals.found;
    all += weight * totals.actual;
  }
  return found / all;
}

double Metrics::balanced_accuracy() const {
  double recalls = 0.0;
  double classes = 0.0;
  for (const auto& [label, totals] : class_totals()) {
    if (totals.actual == 0) continue;
    recalls += totals.found / totals.actual;
    ++classes;
  }
  return recalls / classes;
}

// The correlation between the one-hot targets and the one-hot predictions.
double Metrics::matthews_correlation() const {
  const std::map<double, ClassTotals> classes = class_totals();
  double all = 0.0;
  for (const auto& [label, totals] : classes) all += totals.actual;
  double covariance = 0.0;
  double actual_variance = 0.0;
  double predicted_variance = 0.0;
  for (const auto& [label, totals] : classes) {
    covariance += totals.found * all - totals.actual * totals.predicted;
    actual_variance += totals.actual * (all - totals.actual);
    predicted_variance += totals.predicted * (all - totals.predicted);
  }
  const double product = actual_variance * predicted_variance;
  return product > 0 ? covariance / std::sqrt(product) : 0.0;
}

// Precision, recall and F1 are all found / (s actual + (1 - s) predicted), for s = 0, 1 and 1/2.
double Metrics::averaged(Average average, double recall_share) const {
  if (average == Average::binary && !is_binary()) return not_applicable;
  double sum = 0.0;
  double weights = 0.0;
  for (const auto& [label, totals] : class_totals()) {
    if (average == Average::binary && label != pos_label_) continue;
    const double weight = average == Average::weighted ? totals.actual : 1.0;
    const double among = recall_share * totals.actual + (1 - recall_share) * totals.predicted;
    if (among > 0) sum += weight * totals.found / among;
    weights += weight;
  }
  return weights > 0 ? sum / weights : 0.0;
}

double Metrics::precision(Average average) const { return averaged(average, 0.0); }
double Metrics::recall(Average average) const { return averaged(average, 1.0); }
double Metrics::f1(Average average) const { return averaged(average, 0.5); }

double Metrics::roc_auc() const {
  return is_binary() ? measure_ranks(by_score_).roc_auc : not_applicable;
}

double Metrics::average_precision() const {
  return is_binary() ? measure_ranks(by_score_).average_precision : not_applicable;
}

double Metrics::roc_auc_ovr() const {
  if (met_unknown_class_ || by_probability_.empty()) return not_applicable;
  double sum = 0.0;
  for (const std::vector<Ranked>& rows : by_probability_) sum += measure_ranks(rows).roc_auc;
  return sum / static_cast<double>(by_probability_.size());
}

double Metrics::log_loss() const {
  return met_unknown_class_ || loss_weight_ == 0 ? not_applicable : loss_ / loss_weight_;
}

std::vector<double> Metrics::classes_met() const {
  std::vector<double> classes;
  for (const auto& [label, totals] : class_totals()) classes.push_back(label);
  return classes;
}

CountTable Metrics::confusion() const {
  const std::vector<double> classes = classes_met();
  const auto place_of = [&](double label) {
    return static_cast<std::size_t>(std::ranges::lower_bound(classes, label) - classes.begin());
  };
  CountTable counts(classes.size(), std::vector<std::int64_t>(classes.size()));
  for (const auto& [cell, weight] : confusion_) {
    counts[place_of(cell.first)][place_of(cell.second)] = std::llround(weight);
  }
  return counts;
}

void Metrics::add_class_facts(const std::string& prefix, Facts& facts) const {
  if (task_ != Task::classify) return;
  const auto add = [&](const char* name, double value) {
    if (!std::isnan(value)) facts.emplace_back(prefix + "_" + name, value);
  };
  add("balanced_accuracy", balanced_accuracy());
  add("f1", f1(is_binary() ? Average::binary : Average::macro));
  const RankMeasures ranks = is_binary() ? measure_ranks(by_score_) : RankMeasures{roc_auc_ovr()};
  add("roc_auc", ranks.roc_auc);
  add("average_precision", ranks.average_precision);
  add("log_loss", log_loss());
}

bool sorts_after(const std::string& first, const std::string& second) {
  const double a = data::to_number(first);
  const double b = data::to_number(second);
  return std::isnan(a) || std::isnan(b) ? first > second : a > b;
}

bool first_sorts_last(const Schema& schema, std::span<const double> classes) {
  return classes.size() == 2 &&
         sorts_after(schema.label_of(classes[0]), schema.label_of(classes[1]));
}

}  // namespace fitlet
