#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "fitlet/answers.hpp"
#include "fitlet/error_tally.hpp"

namespace fitlet {

/// Gathers a model's answers beside the targets, and measures them as scikit-learn's metrics do.
/// A measure is NaN where it does not apply. Only those that rank the rows keep anything for each.
class Metrics {
 public:
  /// `classes` are a classifier's own, in the order of its scores and probabilities. `pos_label` is
  /// the one of two that precision, recall and F1 are about.
  Metrics(Task task, std::size_t outputs, std::vector<double> classes = {}, double pos_label = 1.0);

  /// Empty `weights` mean 1 for every row.
  void add(const Answers& answers, const MatrixView& targets, std::span<const double> weights = {});

  [[nodiscard]] const ErrorTally& errors() const { return errors_; }
  /// The error of the best constant answer: the commonest class or label, or the mean.
  [[nodiscard]] double baseline_error() const;

  /// `class_weight` multiplies the weight of the rows of a class.
  [[nodiscard]] double accuracy(const std::map<double, double>& class_weight = {}) const;
  /// The mean over the classes of the share of their rows that is found.
  [[nodiscard]] double balanced_accuracy() const;
  [[nodiscard]] double matthews_correlation() const;

  /// Which classes a measure of one class is taken over.
  enum class Average : std::uint8_t {
    binary,    ///< The positive one of two.
    macro,     ///< All alike.
    weighted,  ///< All, each by the weight of its rows.
  };
  [[nodiscard]] double precision(Average average) const;
  [[nodiscard]] double recall(Average average) const;
  [[nodiscard]] double f1(Average average) const;

  /// Of two classes, from the scores.
  [[nodiscard]] double roc_auc() const;
  [[nodiscard]] double average_precision() const;
  /// From the probabilities. The first is the mean AUC of each class against the rest.
  [[nodiscard]] double roc_auc_ovr() const;
  [[nodiscard]] double log_loss() const;

  /// The classes that occur as a target or as a prediction, in increasing order.
  [[nodiscard]] std::vector<double> classes_met() const;
  /// The rows of each of those, by the one that was predicted.
  [[nodiscard]] CountTable confusion() const;

  /// Whether there are two classes, and no target is of a third.
  [[nodiscard]] bool is_binary() const { return classes_.size() == 2 && !met_unknown_class_; }
  [[nodiscard]] double pos_label() const { return pos_label_; }
  /// It holds for the rows so far too.
  void set_pos_label(double label);
  /// The weight of the rows of each of the classifier's classes.
  [[nodiscard]] std::vector<double> totals() const;

  /// Adds every measure of classes that applies, as `prefix`_f1 and so on.
  void add_class_facts(const std::string& prefix, Facts& facts) const;

  /// A row, as one class's score ranks it.
  struct Ranked {
    double score;
    /// Negative if the row is of another class.
    double signed_weight;
  };

 private:
  /// The weight of one class's rows, of those predicted to be of it, and of those that are both.
  struct ClassTotals {
    double actual = 0.0;
    double predicted = 0.0;
    double found = 0.0;
  };

  void add_class_row(const Answers& answers, std::size_t row, double target, double weight);
  [[nodiscard]] std::map<double, ClassTotals> class_totals() const;
  [[nodiscard]] double averaged(Average average, double recall_share) const;

  Task task_;
  std::vector<double> classes_;
  double pos_label_;
  ErrorTally errors_;
  /// The weight of the rows, by their class and the predicted one.
  std::map<std::pair<double, double>, double> confusion_;
  bool met_unknown_class_ = false;
  std::vector<Ranked> by_score_;
  /// For each class.
  std::vector<std::vector<Ranked>> by_probability_;
  double loss_ = 0.0;
  double loss_weight_ = 0.0;
};

/// A measure that a search maximises.
struct Scoring {
  /// scikit-learn's.
  std::string_view name;
  double (*of)(const Metrics&);
  bool for_classes = true;
  Asked needs{};
  /// It scores each row on its own, so that it means something on a single row.
  bool by_row = false;
};

/// An empty name stands for accuracy, or for regression r2. Throws InvalidOption, listing the
/// names, if none of that name suits the task.
[[nodiscard]] const Scoring& scoring_named(std::string_view name, Task task);

/// The order of labels: as numbers if both are, and otherwise as text.
[[nodiscard]] bool sorts_after(const std::string& first, const std::string& second);

/// Whether the first of a schema's two classes sorts after the second. scikit-learn's decision
/// value is positive for the one that sorts last.
[[nodiscard]] bool first_sorts_last(const Schema& schema, std::span<const double> classes);

}  // namespace fitlet
