#include "learners/ridge/huber.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <utility>

#include "learners/ridge/atomic_change.hpp"
#include "learners/ridge/engine.hpp"
#include "learners/ridge/gram_route.hpp"
#include "learners/ridge/null_vectors.hpp"
#include "learners/ridge/row_by_row.hpp"
#include "learners/ridge/wild_cells.hpp"
#include "learners/ridge/window.hpp"
#include "linalg/rows.hpp"

namespace fitlet::ridge {
namespace {

/// The upper quartile of |z| for a standard normal z. The median would bear more bad rows, but
/// would take the day for outliers in data that is quiet at night.
constexpr double normal_quartile = 1.1503493803760079;
/// With fewer residuals, one bad row could be their quartile.
constexpr std::size_t least_residuals = 3;

/// The scale counts as at least this share of the prediction, or of the residual up to 1. With
/// less, rounding would pass for bad targets, and a scale of 0 would keep every other target out
/// for longer; with more, bad targets would move a model that fits exactly.
constexpr double least_noise_share = 1e-13;

/// Targets of 0 are left out of the scale if they are missed by less than this share of it. With
/// less, a machine's idle rows pull the scale to 0; with more, sound zeros among counts are lost.
constexpr double idle_noise_share = 0.5;

/// No row's weight is cut by more than this. A target that would need more is moved toward the
/// prediction until it does not, which leaves its pull the same. With a lower value, a wild target
/// costs the means their digits; with a higher one, a real jump takes more rows to follow.
constexpr double least_weight_factor = 1e-6;

/// The first rows are kept until there are this many, and this many for each weight. With fewer,
/// the model that judges the next rows is poor; more only take memory and time.
constexpr std::size_t least_first_rows = 128;
constexpr std::size_t first_rows_per_weight = 3;
/// Rows of weight 0 and rows of zeros are kept too, but only up to this many times as many.
constexpr std::size_t most_idle_rows_per_row = 16;
/// With fewer rows for each weight, a fit's residuals say little of the noise, and rows are judged
/// by their distance from the median target. With more, mildly bad targets stay in for longer.
constexpr std::size_t least_rows_per_weight = 2;
/// Such rows are rejected from this many times the bound. With less, sound rows are lost while they
/// are scarce; with more, worse targets get in.
constexpr double bounds_to_reject = 2.0;
/// The first rows are judged after each of this many, and then whenever their number has doubled,
/// which keeps the time of all those fits within twice that of the last.
constexpr std::size_t rows_judged_each = 8;

/// Among the first rows, a large effect that no more than this many show is taken for bad targets.
/// With fewer, bad targets that share a rare feature get in for good; with more, real effects wait.
constexpr double doubted_first_rows = 3.0;

/// Reweighting ends when no scale moves by this share and no weight grows by this factor, or after
/// this many rounds. Stopping sooner leaves a bad target some of its pull, or a rare feature out;
/// each further round costs a fit.
constexpr double settled_share = 0.05;
constexpr double settled_growth = 1.2;
constexpr int most_rounds = 60;

/// How far the penalty moves the row's prediction: |x' C penalty w|, with the features taken for
/// uncorrelated, which is O(n). It is cut so that `doubted` such rows together raise it by no more
/// than one's pull, or bad targets on a feature of their own would vouch for themselves.
double shrinkage(const Estimate& estimate, const RowView& row, std::size_t output, double doubted) {
  if (!estimate.has_factors()) return 0.0;
  const RidgeArrays& arrays = estimate.arrays;
  double sum = 0.0;
  double per_pull = 0.0;
  for (std::size_t j = 0; j < estimate.features(); ++j) {
    const double gain = (row.x[j] - arrays.mean_high[j]) / arrays.information[j];
    sum += gain * estimate.penalty[j] * estimate.weights(output)[j];
    per_pull += gain * estimate.penalty[j] * gain;
  }
  return std::fabs(sum) / std::max(1.0, doubted * row.weight * per_pull);
}

bool are_zeros(const double* values, std::size_t count) {
  return std::all_of(values, values + count, [](double value) { return value == 0.0; });
}

}  // namespace

void RecentResiduals::add(double size) {
  double* const begin = sorted_.data();
  double* const end = begin + count_;
  double* hole = end;
  if (count_ < capacity) {
    in_turn_[count_++] = size;
  } else {
    hole = std::lower_bound(begin, end, std::exchange(in_turn_[oldest_], size));
    oldest_ = (oldest_ + 1) % capacity;
  }
  double* const place = std::lower_bound(begin, end, size);
  if (place > hole) {
    *std::move(hole + 1, place, hole) = size;
  } else {
    std::move_backward(place, hole, hole + 1);
    *place = size;
  }
}

double RecentResiduals::scale() const {
  return count_ < least_residuals ? HUGE_VAL : sorted_[(count_ - 1) * 3 / 4] / normal_quartile;
}

Huber::Huber(std::size_t features, std::size_t outputs)
    : features_(features),
      residuals_(outputs),
      first_rows_(features, outputs, 0),
      predicted_(outputs),
      targets_(outputs) {}

Huber::Rule Huber::rule_for(const Estimate& estimate) const {
  if (!holds_rows()) return Rule::huber;
  return counted_ < least_rows_per_weight * (estimate.features() + 1) ? Rule::reject : Rule::steep;
}

RowView Huber::moderated(const Estimate& estimate, const RowView& row, const double* predicted,
                         Rule rule) {
  // The outputs share one covariance, and so one weight: that of the worst.
  factor_ = 1.0;
  for (std::size_t o = 0; o < targets_.size(); ++o) {
    const double residual = row.y[o] - predicted[o];
    const double size = std::fabs(residual);
    const double rounding =
        least_noise_share * std::max(std::fabs(predicted[o]), std::min(size, 1.0));
    const double bound = estimate.options.huber * std::max(residuals_[o].scale(), rounding);
    targets_[o] = row.y[o];
    if (!(size > (rule == Rule::reject ? bounds_to_reject * bound : bound))) continue;
    const double ratio = bound / size;
    double own = 0.0;
    if (rule == Rule::huber) own = std::max(ratio, shrinkage(estimate, row, o, 1.0) / size);
    if (rule == Rule::steep)
      own = std::max(ratio * ratio, shrinkage(estimate, row, o, doubted_first_rows) / size);
    factor_ = std::min(factor_, own);
    if (own < least_weight_factor) {
      targets_[o] = std::clamp(predicted[o] + own / least_weight_factor * residual,
                               -linalg::largest_value, linalg::largest_value);
    }
  }
  const double limited = rule == Rule::reject ? factor_ : std::max(factor_, least_weight_factor);
  return {row.x, targets_.data(), limited * row.weight};
}

RowView Huber::weigh(const Estimate& estimate, const RowView& row) {
  estimate.kernels.predict(estimate.arrays, row.x, predicted_.data());
  return moderated(estimate, row, predicted_.data(), rule_for(estimate));
}

bool Huber::is_all_zeros(const RowView& row) const {
  return are_zeros(row.y, targets_.size()) && are_zeros(row.x, features_);
}

void Huber::add_residuals(const RowView& row, const double* predicted) {
  // A machine that is off gives targets of 0. They are met closely, and say nothing of the noise.
  // Until the noise is known, such a target may as well be stuck, so its features must be 0 too.
  const auto is_met = [](const RecentResiduals& recent, double miss) {
    return recent.count() >= least_residuals && std::fabs(miss) < idle_noise_share * recent.scale();
  };
  if (is_all_zeros(row)) return;
  if (are_zeros(row.y, targets_.size()) &&
      std::ranges::equal(residuals_, std::span(predicted, targets_.size()), is_met)) {
    return;
  }
  for (std::size_t o = 0; row.weight > 0.0 && o < residuals_.size(); ++o) {
    residuals_[o].add(std::fmin(std::fabs(row.y[o] - predicted[o]), linalg::largest_value));
  }
}

void Huber::keep(const RowView& row) {
  first_rows_.push(row);
  if (row.weight > 0.0 && !is_all_zeros(row)) ++counted_;
}

void Huber::publish_scales(Estimate& estimate) const {
  estimate.robust_scales.resize(residuals_.size());
  std::ranges::transform(residuals_, estimate.robust_scales.begin(), &RecentResiduals::scale);
}

void Huber::note_learned(Engine& engine, const RowView& row) {
  add_residuals(row, predicted_.data());
  if (first_rows_.size() + 1 == engine.estimate.rows_seen) {
    const std::size_t counted_before = counted_;
    keep(row);
    const std::size_t weights = engine.estimate.features() + 1;
    const std::size_t enough = std::max(least_first_rows, first_rows_per_weight * weights);
    const bool last = counted_ >= enough || first_rows_.size() >= most_idle_rows_per_row * enough;
    const bool due = counted_ <= rows_judged_each || std::has_single_bit(counted_) ||
                     counted_ == least_rows_per_weight * weights;
    if ((last || (due && counted_ > counted_before)) && counted_ >= least_residuals)
      relearn_first_rows(engine);
    if (last) first_rows_ = KeptRows();
  }
  publish_scales(engine.estimate);
}

Matrix Huber::median_targets() const {
  Matrix medians(first_rows_.size(), targets_.size());
  for (std::size_t o = 0; o < targets_.size(); ++o) {
    std::vector<double> values;
    for (std::size_t age = 0; age < first_rows_.size(); ++age) {
      if (const RowView row = first_rows_.at(age); row.weight > 0.0) values.push_back(row.y[o]);
    }
    const auto middle = values.begin() + std::ssize(values) / 2;
    std::ranges::nth_element(values, middle);
    for (std::size_t age = 0; age < medians.rows(); ++age) medians(age, o) = *middle;
  }
  return medians;
}

bool Huber::rescale(const Matrix& predicted) {
  const auto before = std::exchange(residuals_, std::vector<RecentResiduals>(residuals_.size()));
  for (std::size_t age = 0; age < first_rows_.size(); ++age)
    add_residuals(first_rows_.at(age), predicted.row(age).data());
  return !std::ranges::equal(before, residuals_, [](const auto& then, const auto& now) {
    return std::fabs(now.scale() - then.scale()) <= settled_share * then.scale();
  });
}

void Huber::relearn_first_rows(Engine& engine) {
  const runtime::Uninterrupted whole;
  Estimate& estimate = engine.estimate;
  const std::size_t n = estimate.features();
  const std::size_t l = estimate.outputs();
  const Rule rule = rule_for(estimate);
  Matrix predicted = median_targets();
  rescale(predicted);
  std::vector<double> weights(first_rows_.size());
  for (int round = 0; round < most_rounds; ++round) {
    KeptRows weighed(n, l, first_rows_.size());
    bool growing = false;
    for (std::size_t age = 0; age < first_rows_.size(); ++age) {
      const RowView row = first_rows_.at(age);
      weighed.push(
          moderated(estimate, row, predicted.row(age).data(), round == 0 ? Rule::reject : rule));
      const double weight = factor_ * row.weight;
      growing |= weight > settled_growth * std::exchange(weights[age], weight);
    }
    estimate = Estimate(n, l, estimate.options);
    const std::size_t held = engine.window.size();
    engine.window = KeptRows(n, l, estimate.options.window);
    weighed.visit_batch([&](const Batch& rows) {
      if (estimate.options.has_window()) return slide_window(engine, rows, nullptr);
      learn_batch(estimate, rows);
    });
    if (engine.times) drop_oldest(engine, engine.window.size() - held);
    if (rule == Rule::reject) break;
    for (std::size_t age = 0; age < first_rows_.size(); ++age)
      estimate.kernels.predict(estimate.arrays, first_rows_.at(age).x, predicted.row(age).data());
    if (!rescale(predicted) && !growing) break;
  }
}

Matrix Huber::residuals() const {
  Matrix sizes(residuals_.empty() ? 0 : residuals_.front().count(), residuals_.size());
  for (std::size_t age = 0; age < sizes.rows(); ++age) {
    for (std::size_t o = 0; o < sizes.columns(); ++o) sizes(age, o) = residuals_[o].at(age);
  }
  return sizes;
}

void Huber::restore(const Matrix& residuals, const KeptRows& first_rows, Estimate& estimate) {
  for (std::size_t age = 0; age < residuals.rows(); ++age) {
    for (std::size_t o = 0; o < residuals_.size(); ++o) residuals_[o].add(residuals(age, o));
  }
  for (std::size_t age = 0; age < first_rows.size(); ++age) keep(first_rows.at(age));
  publish_scales(estimate);
}

void learn_robustly(Engine& engine, const Batch& batch, Matrix* predictions) {
  Estimate& estimate = engine.estimate;
  require_learnable(estimate, batch, estimate.rows_seen);
  const bool takes_long = row_by_row_work(estimate, batch.rows()) > most_uninterrupted_work;
  change_atomically(engine, takes_long, [&] {
    const runtime::Context context(estimate.options.n_jobs);
    if (!engine.dual_window) estimate.start_factors();
    Huber& huber = engine.huber.value();
    batch.visit_rows(0, context, [&](std::size_t row, const double* x, const double* y) {
      context.poll();
      const RowView given{x, y, batch.weight(row)};
      const RowView taken = huber.weigh(estimate, given);
      if (predictions != nullptr)
        std::ranges::copy(huber.predicted(), predictions->row(row).begin());
      if (estimate.options.has_window()) {
        require_times(engine, 1);
        slide_checked_row(engine, taken, nullptr);
      } else {
        estimate.learn_row(estimate, taken.x, taken.y, taken.weight, nullptr);
      }
      huber.note_learned(engine, given);
    });
    if (batch.rows() > estimate.features() && estimate.has_factors())
      project_out_null_vectors(estimate);
    estimate.report.route = RidgeRoute::row_by_row;
  });
}

}  // namespace fitlet::ridge
