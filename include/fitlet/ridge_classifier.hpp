#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <map>
#include <span>
#include <vector>

#include "fitlet/matrix.hpp"
#include "fitlet/ridge.hpp"

namespace fitlet {

struct RidgeClassOptions {
  /// Multiplies the weight of each row of a class. A class that is not listed has 1.
  std::map<int, double> class_weight{};
  /// Makes fit() set class_weight so that all classes weigh the same in total. Later rows take
  /// those weights, and cannot be learned before a fit().
  bool balance_classes = false;
  /// Calibrates probabilities as rows are learned. They never change a label.
  bool probability = false;

  [[nodiscard]] bool weighs_classes() const { return balance_classes || !class_weight.empty(); }
  /// Throws InvalidInput if the classes are to be balanced, and have no weights yet.
  [[nodiscard]] double weight_of(int label) const;
  /// The rows' weights times those of their classes.
  [[nodiscard]] std::vector<double> row_weights(std::span<const int> labels,
                                                std::span<const double> weights) const;
  /// With the class_weight that balance_classes, if it is set, gives these rows.
  [[nodiscard]] RidgeClassOptions resolved(std::span<const int> labels,
                                           std::span<const double> weights) const;
};

/// What a classifier has learned of its probabilities, as plain numbers for storage.
struct RidgeCalibration {
  /// A row for each class, and a last one for any class that is yet to come.
  Matrix filters{};
  /// The number and the total weight of the recent rows.
  double rows = 0.0;
  double weight = 0.0;
};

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

  explicit OnlineRidgeClassifier(std::size_t features, const RidgeOptions& options = {},
                                 RidgeClassOptions class_options = {});
  /// Rebuilds a stored model from its parts. An empty calibration starts afresh.
  OnlineRidgeClassifier(OnlineRidge indicators, std::vector<int> classes,
                        RidgeClassOptions class_options = {}, RidgeCalibration calibration = {});

  /// Allocates only when `label` is new.
  void learn_one(std::span<const double> x, int label, double weight = 1.0);
  [[nodiscard]] int predict_one(std::span<const double> x) const;

  void partial_fit(const Samples& x, std::span<const int> labels,
                   std::span<const double> weights = {});
  /// The rows may be sorted in any way, unless old ones are dropped. So probabilities are then
  /// calibrated on five folds; every other way in uses each row's scores from before it.
  void fit(const Samples& x, std::span<const int> labels, std::span<const double> weights = {});
  /// Each row is predicted among the classes that were known before it.
  std::vector<int> prequential(const Samples& x, std::span<const int> labels,
                               std::span<const double> weights = {});

  [[nodiscard]] std::vector<int> predict(const Samples& x) const;
  /// Rows by classes.
  [[nodiscard]] Matrix decision_function(const Samples& x) const;

  /// Rows by classes: each class's sigmoid of its score, scaled to sum to 1. These throw
  /// InvalidInput without the option `probability`.
  [[nodiscard]] Matrix predict_proba(const Samples& x) const;
  [[nodiscard]] Matrix predict_proba_one(std::span<const double> x) const;
  /// Two rows, a and b, for each class's sigmoid 1 / (1 + exp(a score + b)).
  [[nodiscard]] Matrix sigmoids() const;

  /// A class goes with its last row. Refused with `probability`.
  void unlearn(const Samples& x, std::span<const int> labels, std::span<const double> weights = {});
  /// The classes are united. Refused with `probability`, or if a class's weights differ.
  void merge(const OnlineRidgeClassifier& other, bool same_start = false);
  /// The same model, with labels[k] in place of classes()[k]. Only those keep a class weight.
  [[nodiscard]] OnlineRidgeClassifier relabelled(std::span<const int> labels) const;

  /// Makes a class known before any row of it arrives.
  void add_class(int label);
  /// Sets the weight of a class for the rows to come.
  void weigh_class(int label, double weight);

  /// In increasing order.
  [[nodiscard]] const std::vector<int>& classes() const { return classes_; }
  [[nodiscard]] const RidgeClassOptions& class_options() const { return class_options_; }
  [[nodiscard]] const RidgeCalibration& calibration() const { return calibration_; }
  /// Classes by features.
  [[nodiscard]] Matrix coef() const;
  [[nodiscard]] std::vector<double> intercept() const;

  /// The regression on 0/1 class indicators that the scores derive from.
  [[nodiscard]] const OnlineRidge& indicators() const { return indicators_; }
  void set_n_jobs(int n_jobs) { indicators_.set_n_jobs(n_jobs); }
  void set_lineage(Lineage lineage) { indicators_.set_lineage(std::move(lineage)); }

 private:
  template <class Change>
  void with_classes(std::span<const int> labels, const Change& change);
  /// Returns each row's fits to the indicators from before it was learned.
  Matrix learn_in_turn(const Samples& x, std::span<const int> labels,
                       std::span<const double> weights);
  void calibrate_on_folds(const Samples& x, std::span<const int> labels,
                          std::span<const double> weights);
  [[nodiscard]] Matrix probabilities_of(const Matrix& scores) const;

  OnlineRidge indicators_;
  std::vector<int> classes_;
  RidgeClassOptions class_options_;
  RidgeCalibration calibration_;
  /// Scratch for one row.
  std::vector<double> target_;
  std::vector<double> scores_;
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
  void set_lineage(Lineage lineage) { scores_.set_lineage(std::move(lineage)); }

 private:
  OnlineRidge scores_;
  std::vector<double> target_;
};

/// The -1 and +1 targets that the classifiers fit, for the functions in ridge_search.hpp.
[[nodiscard]] Matrix signed_class_targets(std::span<const int> labels);
[[nodiscard]] Matrix signed_label_targets(const MatrixView& labels);

}  // namespace fitlet
