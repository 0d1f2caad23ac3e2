#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "fitlet/compact_tables.hpp"
#include "fitlet/kernel.hpp"
#include "fitlet/matrix.hpp"
#include "fitlet/radial_map.hpp"
#include "fitlet/ridge.hpp"
#include "fitlet/samples.hpp"

// RBF machines of a fixed size, whose centres, widths and weights are learned together:
//
//     const fitlet::CompactSvm svm(fitlet::fit_compact(x, y, {.max_bytes = 8192}));
//     const std::vector<double> labels = svm.predict(new_x);

namespace fitlet {

struct CompactOptions {
  /// Whether the targets are amounts, and not labels.
  bool regression = false;

  /// The number of centres. With 0, held-out rows choose it.
  std::size_t n_centers = 0;
  /// If not 0, the model is in integers, and its exported tables take no more than this.
  std::size_t max_bytes = 0;
  /// The part of `max_bytes` that other tables take, such as encoding_bytes().
  std::size_t reserved_bytes = 0;

  /// Above 0. The weights decay in proportion to 1 / C, so smaller values give a smoother model.
  double C = 1.0;
  /// Training starts from the kernel exp(-gamma |a - b|^2) on standardised features. A rule leaves
  /// the start to the learner.
  Gamma gamma{};
  /// Regression errors up to this size are free.
  double epsilon = 0.0;

  /// Multiplies the weights of a label's rows; other labels have weight 1.
  std::map<double, double> class_weight{};
  /// Also makes all classes weigh the same, counting sample weights.
  bool balance_classes = false;
  /// Also calibrates probabilities on the held-out rows. They change no label.
  bool probability = false;

  /// A fit repeats for this seed and a number of threads.
  std::uint64_t random_state = 0;
  /// 0 uses the cores that the process may use, as far as they help.
  int n_jobs = 0;
};

/// Throws InvalidOption for options that no data could suit.
void validate(const CompactOptions& options);

/// A fitted compact machine as plain data.
///
/// A regression has one score. So have two classes, and it is positive for the second. More classes
/// have a score each, and the highest wins.
struct CompactModel {
  /// A classifier's labels, in increasing order. Empty for a regression.
  std::vector<double> classes;
  /// One for each class: what training multiplied the weights of its rows by.
  std::vector<double> class_weights;
  RadialMap map;
  std::vector<double> intercepts;
  /// With `max_bytes`, the same machine in integers, which is the one that predicts.
  std::optional<CompactTables> tables;
  /// As in the options.
  std::size_t reserved_bytes = 0;

  /// Empty without probabilities. Class k's is in proportion to exp(-prob_a[k] score - prob_b[k]).
  /// A single score stands against an exponent of 0.
  std::vector<double> prob_a;
  std::vector<double> prob_b;

  [[nodiscard]] std::size_t features() const { return map.offsets.size(); }
  [[nodiscard]] std::size_t n_centers() const { return map.centers.rows(); }
  /// What the exported tables take: as integers if the model has them, and otherwise as float32.
  [[nodiscard]] std::size_t bytes() const;

  bool operator==(const CompactModel&) const = default;
};

/// Throws InvalidInput if the parts of `model` do not fit together or a value is not finite.
void validate(const CompactModel& model);

/// Trains by minibatch gradient descent: on the cross-entropy of the scores' softmax, or on a
/// regression's squared error, in which a wild target counts only linearly. Short trials, scored on
/// held-out rows, first choose the size, the metric and how much to smooth.
///
/// Each feature's origin and unit are the learner's business, and only the ratios of the sample
/// weights count. `classes`, if given, are all the labels in increasing order; the rows need not
/// have each. Time and memory are linear in the rows. Throws InvalidInput and Cancelled.
[[nodiscard]] CompactModel fit_compact(const Samples& x, std::span<const double> y,
                                       const CompactOptions& options = {},
                                       std::span<const double> sample_weight = {},
                                       std::span<const double> classes = {});

/// A valid model, ready to predict. It takes dense or sparse rows, whatever it was fitted on. Const
/// methods may run concurrently.
class CompactSvm {
 public:
  /// `correction` is what correction() gave.
  explicit CompactSvm(CompactModel model, int n_jobs = 0,
                      std::optional<OnlineRidge> correction = std::nullopt);

  /// For each row, a label or a target. A model in integers adds the number of features that it
  /// clamped to `clamped`.
  [[nodiscard]] std::vector<double> predict(const Samples& x,
                                            std::uint64_t* clamped = nullptr) const;
  /// Rows by scores.
  [[nodiscard]] Matrix decision_function(const Samples& x, std::uint64_t* clamped = nullptr) const;
  /// Rows by classes. With class weights, the most probable class need not be the predicted one.
  [[nodiscard]] Matrix predict_proba(const Samples& x, std::uint64_t* clamped = nullptr) const;
  /// Rows by centres: the values from 0 to 1 that the weights apply to.
  [[nodiscard]] Matrix kernel_values(const Samples& x) const;

  /// Adapts the weights to more rows, with the centres fixed. Online ridge learns, from the kernel
  /// values, what the trained scores lack: a regression's residual, or what gives a row's class a
  /// margin. A row costs centres^2, and how the rows are cut into calls does not matter. Throws
  /// InvalidInput and Cancelled, and then changes nothing.
  void partial_fit(const Samples& x, std::span<const double> y,
                   std::span<const double> sample_weight = {});

  /// The model as it was trained, and as it predicts now.
  [[nodiscard]] const CompactModel& trained() const;
  [[nodiscard]] const CompactModel& model() const;
  /// What partial_fit() has learned, or null.
  [[nodiscard]] const OnlineRidge* correction() const { return correction_.get(); }
  void set_n_jobs(int n_jobs) { n_jobs_ = n_jobs; }

 private:
  struct Prepared;
  void take(OnlineRidge correction);

  std::shared_ptr<const Prepared> trained_;
  std::shared_ptr<const OnlineRidge> correction_;
  std::shared_ptr<const Prepared> prepared_;
  int n_jobs_;
};

}  // namespace fitlet
