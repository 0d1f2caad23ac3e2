#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "fitlet/matrix.hpp"
#include "fitlet/ridge.hpp"

namespace fitlet {

/// Multi-class classification by online ridge: one score a class, fitted to +1 for the row's class
/// and -1 for the others. The highest score wins, and the lowest label on a tie.
///
/// A class may first appear at any time; the model is then the one that knew of it all along.
/// Errors and costs are those of OnlineRidge.
class OnlineRidgeClassifier {
 public:
  /// What is predicted before any class is known.
  static constexpr int no_class = std::numeric_limits<int>::min();
  static constexpr std::size_t most_classes = 10000;

  explicit OnlineRidgeClassifier(std::size_t features, const RidgeOptions& options = {});
  /// Rebuilds a stored model from its `indicators()` and `classes()`.
  OnlineRidgeClassifier(OnlineRidge indicators, std::vector<int> classes);

  /// Allocates only when `label` is new.
  void learn_one(std::span<const double> x, int label, double weight = 1.0);
  [[nodiscard]] int predict_one(std::span<const double> x) const;

  void partial_fit(const Samples& x, std::span<const int> labels,
                   std::span<const double> weights = {});
  void fit(const Samples& x, std::span<const int> labels, std::span<const double> weights = {});
  /// Each row is predicted among the classes that were known before it.
  std::vector<int> prequential(const Samples& x, std::span<const int> labels,
                               std::span<const double> weights = {});

  [[nodiscard]] std::vector<int> predict(const Samples& x) const;
  /// Rows by classes.
  [[nodiscard]] Matrix decision_function(const Samples& x) const;

  /// A class goes with its last row.
  void unlearn(const Samples& x, std::span<const int> labels, std::span<const double> weights = {});
  /// The classes are united.
  void merge(const OnlineRidgeClassifier& other, bool same_start = false);
  /// The same model, with labels[k] in place of classes()[k].
  [[nodiscard]] OnlineRidgeClassifier relabelled(std::span<const int> labels) const;

  /// Makes a class known before any row of it arrives.
  void add_class(int label);

  /// In increasing order.
  [[nodiscard]] const std::vector<int>& classes() const { return classes_; }
  /// Classes by features.
  [[nodiscard]] Matrix coef() const;
  [[nodiscard]] std::vector<double> intercept() const;

  /// The regression on 0/1 class indicators that the scores derive from.
  [[nodiscard]] const OnlineRidge& indicators() const { return indicators_; }
  void set_n_jobs(int n_jobs) { indicators_.set_n_jobs(n_jobs); }

 private:
  template <class Change>
  void with_classes(std::span<const int> labels, const Change& change);

  OnlineRidge indicators_;
  std::vector<int> classes_;
  std::vector<double> target_;
};

/// Multi-label classification by online ridge. Targets and predictions are 0 or 1 for each label;
/// a label's score is fitted to -1 and +1, and the label is predicted where it is positive.
class OnlineRidgeMultiLabel {
 public:
  OnlineRidgeMultiLabel(std::size_t features, std::size_t labels, const RidgeOptions& options = {});
  /// Rebuilds a stored model from its `scores()`.
  explicit OnlineRidgeMultiLabel(OnlineRidge scores);

  void learn_one(std::span<const double> x, std::span<const double> labels, double weight = 1.0);
  void predict_one(std::span<const double> x, std::span<double> labels) const;

  void partial_fit(const Samples& x, const MatrixView& labels,
                   std::span<const double> weights = {});
  void fit(const Samples& x, const MatrixView& labels, std::span<const double> weights = {});
  Matrix prequential(const Samples& x, const MatrixView& labels,
                     std::span<const double> weights = {});
  [[nodiscard]] Matrix predict(const Samples& x) const;

  void unlearn(const Samples& x, const MatrixView& labels, std::span<const double> weights = {});
  void merge(const OnlineRidgeMultiLabel& other, bool same_start = false) {
    scores_.merge(other.scores_, same_start);
  }

  /// The regression on -1 and +1, which has the decision function and the weights.
  [[nodiscard]] const OnlineRidge& scores() const { return scores_; }
  void set_n_jobs(int n_jobs) { scores_.set_n_jobs(n_jobs); }

 private:
  OnlineRidge scores_;
  std::vector<double> target_;
};

/// The -1 and +1 targets that the classifiers fit, for the functions in ridge_search.hpp.
[[nodiscard]] Matrix signed_class_targets(std::span<const int> labels);
[[nodiscard]] Matrix signed_label_targets(const MatrixView& labels);

}  // namespace fitlet
