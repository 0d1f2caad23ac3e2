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

/// No row's weight is cut by more than this. A target that would need more is moved toward the
/// prediction until it does not, which leaves its pull the same. With a lower value, a wild target
/// costs the means their digits; with a higher one, a real jump takes more rows to follow.
constexpr double least_weight_factor = 1e-6;

/// The first rows are kept until there are this many, and this many for each weight. With fewer,
/// the model that judges the next rows is poor; more only take memory and time.
constexpr std::size_t least_first_rows = 128;
constexpr std::size_t first_rows_per_weight = 3;
/// Rows of weight 0 age the others, so they are kept too, but only up to this many times as many.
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

/// Reweighting ends when no scale moves by this share, or after this many rounds. Stopping sooner
/// leaves a bad target some of its pull; each further round costs a fit.
constexpr double settled_share = 0.05;
constexpr int most_rounds = 20;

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
    : residuals_(outputs),
      first_rows_(features, outputs, 0),
      predicted_(outputs),
      targets_(outputs) {}

Huber::Rule Huber::rule_for(const Estimate& estimate) const {
  if (!holds_rows()) return Rule::huber;
  return counted_ < least_rows_per_weight * (estimate.features() + 1) ? Rule::reject : Rule::steep;
}

RowView Huber::moderated(const RowView& row, const double* predicted, double huber, Rule rule) {
  // The outputs share one covariance, and so one weight: that of the worst.
  double factor = 1.0;
  for (std::size_t o = 0; o < targets_.size(); ++o) {
    const double bound =
        huber * residuals_[o].scale() * (rule == Rule::reject ? bounds_to_reject : 1.0);
    const double residual = row.y[o] - predicted[o];
    targets_[o] = row.y[o];
    if (!(std::fabs(residual) > bound)) continue;
    const double ratio = bound / std::fabs(residual);
    const double own = rule == Rule::huber ? ratio : rule == Rule::steep ? ratio * ratio : 0.0;
    factor = std::min(factor, rule == Rule::reject ? 0.0 : std::max(own, least_weight_factor));
    if (own < least_weight_factor) {
      targets_[o] = std::clamp(predicted[o] + own / least_weight_factor * residual,
                               -linalg::largest_value, linalg::largest_value);
    }
  }
  return {row.x, targets_.data(), factor * row.weight};
}

RowView Huber::weigh(const Estimate& estimate, const RowView& row) {
  // An invalid row is left for the estimate to refuse.
  if (!estimate.kernels.predict(estimate.arrays, row.x, predicted_.data())) return row;
  return moderated(row, predicted_.data(), estimate.options.huber, rule_for(estimate));
}

void Huber::add_residuals(const RowView& row, const double* predicted) {
  for (std::size_t o = 0; row.weight > 0.0 && o < residuals_.size(); ++o) {
    residuals_[o].add(std::fmin(std::fabs(row.y[o] - predicted[o]), linalg::largest_value));
  }
}

void Huber::keep(const RowView& row) {
  first_rows_.push(row);
  if (row.weight > 0.0) ++counted_;
}

void Huber::publish_scales(Estimate& estimate) const {
  estimate.robust_scales.resize(residuals_.size());
  std::ranges::transform(residuals_, estimate.robust_scales.begin(), &RecentResiduals::scale);
}

void Huber::note_learned(Engine& engine, const RowView& row) {
  add_residuals(row, predicted_.data());
  if (first_rows_.size() + 1 == engine.estimate.rows_seen) {
    keep(row);
    const std::size_t weights = engine.estimate.features() + 1;
    const std::size_t enough = std::max(least_first_rows, first_rows_per_weight * weights);
    const bool last = counted_ >= enough || first_rows_.size() >= most_idle_rows_per_row * enough;
    const bool due = counted_ <= rows_judged_each || std::has_single_bit(counted_) ||
                     counted_ == least_rows_per_weight * weights;
    if ((last || (due && row.weight > 0.0)) && counted_ >= least_residuals)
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
  for (int round = 0; round < most_rounds; ++round) {
    KeptRows weighed(n, l, first_rows_.size());
    for (std::size_t age = 0; age < first_rows_.size(); ++age) {
      weighed.push(moderated(first_rows_.at(age), predicted.row(age).data(), estimate.options.huber,
                             round == 0 ? Rule::reject : rule));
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
    if (!rescale(predicted)) break;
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
