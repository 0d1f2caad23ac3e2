#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>
#include <utility>

#include "fitlet/error.hpp"
#include "fitlet/folds.hpp"
#include "fitlet/linear.hpp"
#include "fitlet/options.hpp"
#include "fitlet/ridge_classifier.hpp"
#include "learners/common/sigmoid.hpp"
#include "learners/ridge/calibration.hpp"
#include "learners/ridge/engine.hpp"
#include "linalg/rows.hpp"
#include "linalg/select_rows.hpp"
#include "runtime/threads.hpp"

namespace fitlet {
namespace {

std::size_t position_of(const std::vector<int>& classes, int label) {
  return static_cast<std::size_t>(std::ranges::lower_bound(classes, label) - classes.begin());
}

/// The labels that are not among `classes`, in increasing order.
std::vector<int> new_labels(const std::vector<int>& classes, std::span<const int> labels) {
  std::vector<int> added;
  for (const int label : labels) {
    if (std::ranges::binary_search(classes, label) || std::ranges::binary_search(added, label))
      continue;
    if (label == OnlineRidgeClassifier::no_class) {
      throw InvalidInput(fmt::format("the label {} is reserved for \"no class\"", label));
    }
    if (classes.size() + added.size() == OnlineRidgeClassifier::most_classes) {
      throw InvalidInput(fmt::format("there are more than {} classes; is this a regression?",
                                     OnlineRidgeClassifier::most_classes));
    }
    added.insert(std::ranges::lower_bound(added, label), label);
  }
  return added;
}

/// 0/1 indicators, a byte each.
class Indicators {
 public:
  Indicators(const std::vector<int>& classes, std::span<const int> labels)
      : values_(labels.size() * classes.size()),
        view_(values_.data(), labels.size(), classes.size()) {
    for (std::size_t row = 0; row < labels.size(); ++row) {
      values_[row * classes.size() + position_of(classes, labels[row])] = 1;
    }
  }
  [[nodiscard]] const MatrixView& view() const { return view_; }

 private:
  std::vector<std::uint8_t> values_;
  MatrixView view_;
};

/// Ridge is linear in its targets and the indicators sum to 1, so the fit to 2 y - 1 is twice an
/// indicator's fit less the sum of them all. An unseen class is then simply an output of zeros.
void to_signed_scores(double* fits, std::size_t classes, std::size_t stride) {
  double sum = 0.0;
  for (std::size_t k = 0; k < classes; ++k) sum += fits[k * stride];
  for (std::size_t k = 0; k < classes; ++k) fits[k * stride] = 2.0 * fits[k * stride] - sum;
}

int winner(const std::vector<int>& classes, std::span<const double> fits) {
  if (classes.empty()) return OnlineRidgeClassifier::no_class;
  return classes[static_cast<std::size_t>(std::ranges::max_element(fits) - fits.begin())];
}

/// The weights for the regression on the indicators, in `storage` if they are not the rows' own.
std::span<const double> weights_for(const RidgeClassOptions& options, std::span<const int> labels,
                                    std::span<const double> weights, std::vector<double>& storage) {
  if (!options.weighs_classes()) return weights;
  return storage = options.row_weights(labels, weights);
}

void require_no_probability(const RidgeClassOptions& options, std::string_view action) {
  if (!options.probability) return;
  throw InvalidInput(
      fmt::format("cannot {} a model with {}: its calibration depends on the order of its rows",
                  action, spelled("probability", "true")));
}

}  // namespace

OnlineRidgeClassifier::OnlineRidgeClassifier(std::size_t features, const RidgeOptions& options,
                                             RidgeClassOptions class_options)
    : OnlineRidgeClassifier(OnlineRidge(features, 0, options), {}, std::move(class_options)) {}

OnlineRidgeClassifier::OnlineRidgeClassifier(OnlineRidge indicators, std::vector<int> classes,
                                             RidgeClassOptions class_options,
                                             RidgeCalibration calibration)
    : indicators_(std::move(indicators)),
      classes_(std::move(classes)),
      class_options_(std::move(class_options)),
      calibration_(std::move(calibration)),
      target_(classes_.size()) {
  if (classes_.size() != indicators_.outputs() || classes_.size() > most_classes ||
      std::ranges::adjacent_find(classes_, std::greater_equal<>()) != classes_.end()) {
    throw InvalidInput("a classifier needs one class for each output, in increasing order");
  }
  ridge::require_fit_for_classes(indicators_.options());
  for (const auto& [label, weight] : class_options_.class_weight)
    require_in_range("class_weight", weight);
  if (class_options_.probability) {
    if (calibration_.filters.rows() == 0) calibration_ = ridge::blank_calibration(classes_.size());
    ridge::require_valid_calibration(calibration_, classes_.size());
  }
  indicators_.engine().targets = ridge::TargetKind::indicators;
}

void OnlineRidgeClassifier::weigh_class(int label, double weight) {
  require_in_range("class_weight", weight);
  class_options_.class_weight[label] = weight;
}

void OnlineRidgeClassifier::add_class(int label) {
  if (new_labels(classes_, {&label, 1}).empty()) return;
  const std::size_t position = position_of(classes_, label);
  indicators_.insert_output(position);
  classes_.insert(classes_.begin() + static_cast<std::ptrdiff_t>(position), label);
  target_.push_back(0.0);
  if (class_options_.probability) ridge::insert_class(calibration_, position);
}

template <class Change>
void OnlineRidgeClassifier::with_classes(std::span<const int> labels, const Change& change) {
  const std::vector<int> added = new_labels(classes_, labels);
  if (added.empty()) return change(*this);
  // A refusal must not leave the new classes behind.
  OnlineRidgeClassifier grown = *this;
  for (const int label : added) grown.add_class(label);
  change(grown);
  *this = std::move(grown);
}

void OnlineRidgeClassifier::learn_one(std::span<const double> x, int label, double weight) {
  with_classes({&label, 1}, [&](OnlineRidgeClassifier& model) {
    std::ranges::fill(model.target_, 0.0);
    const std::size_t position = position_of(model.classes_, label);
    model.target_[position] = 1.0;
    const RidgeClassOptions& options = model.class_options_;
    if (options.probability) {
      model.scores_.resize(model.classes_.size());
      model.indicators_.predict_one(x, model.scores_);
    }
    double weighted = weight;
    if (options.weighs_classes()) {
      ridge::require_valid_weight(weight, "sample_weight");
      weighted *= options.weight_of(label);
    }
    model.indicators_.learn_one(x, model.target_, weighted);
    if (options.probability) ridge::calibrate(model.calibration_, model.scores_, position, weight);
  });
}

int OnlineRidgeClassifier::predict_one(std::span<const double> x) const {
  thread_local std::vector<double> fits;
  fits.resize(classes_.size());
  if (classes_.empty()) linalg::require_valid_values({x.data(), 1, x.size()}, "x");
  indicators_.predict_one(x, fits);
  return winner(classes_, fits);
}

void OnlineRidgeClassifier::partial_fit(const Samples& x, std::span<const int> labels,
                                        std::span<const double> weights) {
  with_classes(labels, [&](OnlineRidgeClassifier& model) {
    if (class_options_.probability) {
      model.learn_in_turn(x, labels, weights);
      return;
    }
    std::vector<double> storage;
    model.indicators_.partial_fit(x, Indicators(model.classes_, labels).view(),
                                  weights_for(class_options_, labels, weights, storage));
  });
}

Matrix OnlineRidgeClassifier::learn_in_turn(const Samples& x, std::span<const int> labels,
                                            std::span<const double> weights) {
  std::vector<double> storage;
  Matrix fits = indicators_.prequential(x, Indicators(classes_, labels).view(),
                                        weights_for(class_options_, labels, weights, storage));
  for (std::size_t row = 0; class_options_.probability && row < labels.size(); ++row) {
    ridge::calibrate(calibration_, fits.row(row), position_of(classes_, labels[row]),
                     weights.empty() ? 1.0 : weights[row]);
  }
  return fits;
}

void OnlineRidgeClassifier::calibrate_on_folds(const Samples& x, std::span<const int> labels,
                                               std::span<const double> weights) {
  const std::size_t counted =
      labels.size() - static_cast<std::size_t>(std::ranges::count(weights, 0.0));
  if (counted < 2) return;
  const Indicators targets(classes_, labels);
  const std::vector<double> weighted = class_options_.row_weights(labels, weights);
  Matrix fits(labels.size(), classes_.size());
  for (const Fold& fold :
       make_folds(std::vector<double>(labels.begin(), labels.end()),
                  {.count = std::min(counted, learners::probability_folds)}, weights)) {
    std::vector<double> kept = weighted;
    for (const std::uint32_t row : fold.test) kept[row] = 0.0;
    OnlineRidge part(indicators_.engine().blank());
    part.fit(x, targets.view(), kept);
    const Matrix held_out = part.predict(linalg::select_rows(x, fold.test));
    for (std::size_t i = 0; i < fold.test.size(); ++i)
      std::ranges::copy(held_out.row(i), fits.row(fold.test[i]).begin());
  }
  std::vector<std::size_t> positions(labels.size());
  std::ranges::transform(labels, positions.begin(),
                         [&](int label) { return position_of(classes_, label); });
  calibration_ = ridge::fit_calibration(fits, positions, weights);
}

void OnlineRidgeClassifier::fit(const Samples& x, std::span<const int> labels,
                                std::span<const double> weights) {
  std::vector<int> classes = new_labels({}, labels);
  const ridge::Engine& old = indicators_.engine();
  OnlineRidge fresh(ridge::Engine(
      ridge::Estimate(old.estimate.features(), classes.size(), old.estimate.options), old.map));
  OnlineRidgeClassifier model(std::move(fresh), std::move(classes),
                              class_options_.resolved(labels, weights));
  if (class_options_.probability && ridge::weighs_by_age(old.estimate.options)) {
    model.learn_in_turn(x, labels, weights);
  } else {
    std::vector<double> storage;
    model.indicators_.fit(x, Indicators(model.classes_, labels).view(),
                          weights_for(model.class_options_, labels, weights, storage));
    if (class_options_.probability) model.calibrate_on_folds(x, labels, weights);
  }
  *this = std::move(model);
}

std::vector<int> OnlineRidgeClassifier::prequential(const Samples& x, std::span<const int> labels,
                                                    std::span<const double> weights) {
  const std::vector<int> earlier = classes_;
  Matrix fits;
  with_classes(labels, [&](OnlineRidgeClassifier& model) {
    fits = model.learn_in_turn(x, labels, weights);
  });
  std::vector<double> handicaps(classes_.size(), HUGE_VAL);
  for (const int label : earlier) handicaps[position_of(classes_, label)] = 0.0;
  std::vector<int> predicted(labels.size());
  for (std::size_t row = 0; row < labels.size(); ++row) {
    std::ranges::transform(fits.row(row), handicaps, fits.row(row).begin(), std::minus<>());
    predicted[row] = row == 0 && earlier.empty() ? no_class : winner(classes_, fits.row(row));
    handicaps[position_of(classes_, labels[row])] = 0.0;
  }
  return predicted;
}

void OnlineRidgeClassifier::unlearn(const Samples& x, std::span<const int> labels,
                                    std::span<const double> weights) {
  require_no_probability(class_options_, "unlearn from");
  if (!new_labels(classes_, labels).empty()) {
    throw InvalidInput("cannot unlearn rows of a class that the model has not seen");
  }
  const double weight_before = indicators_.weight_sum();
  std::vector<double> storage;
  indicators_.unlearn(x, Indicators(classes_, labels).view(),
                      weights_for(class_options_, labels, weights, storage));

  // A class is gone if what is left of its weight is rounding: this fraction of all the rows'
  // weight. With less, a long stream's rounding would keep it; with more, light rows would be lost.
  constexpr double emptied_fraction = 1e-11;
  const ridge::Engine& engine = indicators_.engine();
  const std::vector<int> touched = new_labels({}, labels);
  for (std::size_t k = classes_.size(); k-- > 0;) {
    const ridge::OutputState& output = engine.estimate.arrays.outputs[k];
    // The indicator's sum of squares about zero.
    const double weight =
        output.spread + engine.estimate.weight_sum * output.mean_high * output.mean_high;
    if (weight > emptied_fraction * weight_before ||
        !std::ranges::binary_search(touched, classes_[k]))
      continue;
    indicators_.erase_output(k);
    classes_.erase(classes_.begin() + static_cast<std::ptrdiff_t>(k));
    target_.pop_back();
  }
}

void OnlineRidgeClassifier::merge(const OnlineRidgeClassifier& other, bool same_start) {
  require_no_probability(class_options_, "merge");
  require_no_probability(other.class_options_, "merge");
  std::map<int, double> class_weight = class_options_.class_weight;
  for (const int label : other.classes_) {
    const double weight = other.class_options_.weight_of(label);
    const bool settled =
        class_weight.contains(label) ||
        (indicators_.rows_seen() > 0 && std::ranges::binary_search(classes_, label));
    if (settled && class_options_.weight_of(label) != weight) {
      throw InvalidInput(fmt::format("cannot merge models that differ in class_weight: {} and {}",
                                     class_options_.weight_of(label), weight));
    }
    if (other.class_options_.class_weight.contains(label)) class_weight[label] = weight;
  }
  OnlineRidgeClassifier theirs = other;
  for (const int label : classes_) theirs.add_class(label);
  with_classes(theirs.classes_, [&](OnlineRidgeClassifier& model) {
    model.indicators_.merge(theirs.indicators_, same_start);
  });
  class_options_.class_weight = std::move(class_weight);
}

OnlineRidgeClassifier OnlineRidgeClassifier::relabelled(std::span<const int> labels) const {
  if (labels.size() != classes_.size()) {
    throw InvalidInput(
        fmt::format("{} labels cannot name {} classes", labels.size(), classes_.size()));
  }
  const std::vector<int> classes = new_labels({}, labels);
  const RidgeState old = indicators_.state();
  RidgeState state = old;
  RidgeCalibration calibration = calibration_;
  RidgeClassOptions options = class_options_;
  options.class_weight.clear();
  const std::size_t n = old.coef.columns();
  const auto move_column = [](const Matrix& from, std::size_t source, Matrix& to,
                              std::size_t target) {
    for (std::size_t row = 0; row < from.rows(); ++row) to(row, target) = from(row, source);
  };
  std::vector<std::size_t> places(labels.size());
  for (std::size_t from = 0; from < labels.size(); ++from) {
    const std::size_t to = places[from] = position_of(classes, labels[from]);
    std::ranges::copy(old.coef.row(from), state.coef.row(to).begin());
    move_column(old.means, n + from, state.means, n + to);
    move_column(old.kept_rows, n + from, state.kept_rows, n + to);
    move_column(old.factor, n + from, state.factor, n + to);
    move_column(old.sums, from, state.sums, to);
    if (!old.peaks.empty()) state.peaks[n + to] = old.peaks[n + from];
    if (options.probability)
      std::ranges::copy(calibration_.filters.row(from), calibration.filters.row(to).begin());
    if (class_options_.class_weight.contains(classes_[from]))
      options.class_weight[labels[from]] = class_options_.weight_of(classes_[from]);
  }
  state.lineage.move_classes(places);
  return {OnlineRidge(state), classes, std::move(options), std::move(calibration)};
}

std::vector<int> OnlineRidgeClassifier::predict(const Samples& x) const {
  const Matrix fits = indicators_.predict(x);
  std::vector<int> predicted(fits.rows());
  // A comparison that is often mispredicted takes as long as this many multiply-adds.
  constexpr double cost_per_score = 64.0;
  const runtime::Context context =
      runtime::Context(indicators_.options().n_jobs)
          .for_work(cost_per_score * static_cast<double>(fits.values().size()));
  runtime::for_each_share(fits.rows(), context,
                          [&](std::size_t first, std::size_t end, std::size_t /*member*/) {
                            for (std::size_t row = first; row < end; ++row)
                              predicted[row] = winner(classes_, fits.row(row));
                          });
  return predicted;
}

Matrix OnlineRidgeClassifier::decision_function(const Samples& x) const {
  Matrix scores = indicators_.predict(x);
  for (std::size_t row = 0; row < scores.rows(); ++row) {
    to_signed_scores(scores.row(row).data(), classes_.size(), 1);
  }
  return scores;
}

Matrix OnlineRidgeClassifier::sigmoids() const {
  if (!class_options_.probability) {
    throw InvalidInput("this model has no probabilities; train it with " +
                       spelled("probability", "true"));
  }
  return ridge::sigmoids_of(calibration_);
}

Matrix OnlineRidgeClassifier::probabilities_of(const Matrix& scores) const {
  const Matrix terms = sigmoids();
  if (classes_.size() < 2) return {scores.rows(), classes_.size(), 1.0};
  return linear_probabilities(scores, terms.row(0), terms.row(1));
}

Matrix OnlineRidgeClassifier::predict_proba(const Samples& x) const {
  return probabilities_of(decision_function(x));
}

Matrix OnlineRidgeClassifier::predict_proba_one(std::span<const double> x) const {
  Matrix scores(1, classes_.size());
  indicators_.predict_one(x, scores.values());
  to_signed_scores(scores.values().data(), classes_.size(), 1);
  return probabilities_of(scores);
}

Matrix OnlineRidgeClassifier::coef() const {
  Matrix weights = indicators_.coef();
  for (std::size_t j = 0; !classes_.empty() && j < weights.columns(); ++j) {
    to_signed_scores(&weights(0, j), classes_.size(), weights.columns());
  }
  return weights;
}

std::vector<double> OnlineRidgeClassifier::intercept() const {
  std::vector<double> offsets = indicators_.intercept();
  to_signed_scores(offsets.data(), offsets.size(), 1);
  return offsets;
}

Matrix signed_class_targets(std::span<const int> labels) {
  const std::vector<int> classes = new_labels({}, labels);
  Matrix targets(labels.size(), classes.size(), -1.0);
  for (std::size_t row = 0; row < labels.size(); ++row)
    targets(row, position_of(classes, labels[row])) = 1.0;
  return targets;
}

}  // namespace fitlet
