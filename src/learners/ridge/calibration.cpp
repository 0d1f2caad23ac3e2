#include "learners/ridge/calibration.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <numeric>
#include <vector>

#include "fitlet/error.hpp"
#include "learners/common/sigmoid.hpp"
#include "linalg/rows.hpp"

namespace fitlet::ridge {
namespace {

/// How a filter expects its sigmoid to change in a row.
struct Drift {
  double slope_variance;
  double shift_variance;
  /// What is left of the shift's distance from that of the first filter.
  double persistence;
};

/// The first suits rows in random order, the second slow changes such as the seasons, and the third
/// labels that come in runs of about ten, as Elec2's do. More filters cost time and gain little.
constexpr std::array<Drift, 3> drifts = {{{0.0, 0.0, 1.0}, {3e-3, 3e-3, 1.0}, {3e-3, 1.0, 0.9}}};

/// What a row's loss is multiplied by at each later row. With a shorter memory, chance picks the
/// filter; with a longer one, the choice lags behind a change in the stream.
constexpr double loss_decay = 0.998;

/// A score is taken to be within this size, so that a wild cell cannot throw the filters. A lower
/// bound would cut off sound rows, whose scores are fitted to -1 and +1.
constexpr double largest_score = 3.0;

/// Newton's step is too long where the sigmoid is flat, so a row moves its own log odds by at most
/// this. With less, a filter is slow to leave a wrong certainty; with more, it overshoots.
constexpr double largest_step = 8.0;

/// A drifting filter grows unsure of what its scores do not show, up to this variance. With more,
/// its first step after a long calm is wild; with less, it cannot follow a change.
constexpr double largest_drift_variance = 100.0;

/// The log odds are slope * score + shift. A least-squares score is about 2p - 1, which is what
/// the first values say near 0, and the variances leave room for a model that separates well.
struct Filter {
  double slope = 2.0;
  double shift = 0.0;
  double slope_variance = 4.0;
  double covariance = 0.0;
  double shift_variance = 1.0;
  double recent_loss = 0.0;

  void learn(double score, bool positive, double weight) {
    const double margin = (positive ? 1.0 : -1.0) * (slope * score + shift);
    const double tail = std::exp(-std::fabs(margin));
    const double miss = (margin > 0.0 ? tail : 1.0) / (1.0 + tail);
    recent_loss =
        loss_decay * recent_loss + weight * (std::max(-margin, 0.0) + std::log(1.0 + tail));

    // With z = (score, 1), covariance P and curvature h, the gain is P z / (1 + h z'Pz).
    const double curvature = weight * miss * std::max(1.0 - miss, 1.0 / largest_step);
    const double slope_gain = slope_variance * score + covariance;
    const double shift_gain = covariance * score + shift_variance;
    const double damping = 1.0 / (1.0 + curvature * (slope_gain * score + shift_gain));
    const double step = (positive ? weight : -weight) * miss * damping;
    slope += step * slope_gain;
    shift += step * shift_gain;
    slope_variance -= curvature * damping * slope_gain * slope_gain;
    covariance -= curvature * damping * slope_gain * shift_gain;
    shift_variance -= curvature * damping * shift_gain * shift_gain;
  }

  void pass_row(const Drift& drift, double lasting_shift) {
    shift = lasting_shift + drift.persistence * (shift - lasting_shift);
    covariance *= drift.persistence;
    shift_variance *= drift.persistence * drift.persistence;
    if (slope_variance < largest_drift_variance) slope_variance += drift.slope_variance;
    if (shift_variance < largest_drift_variance) shift_variance += drift.shift_variance;
  }
};

/// One class's filters, which are a row of RidgeCalibration::filters.
using Filters = std::array<Filter, drifts.size()>;
using Numbers = std::array<double, sizeof(Filters) / sizeof(double)>;

Filters filters_in(std::span<const double> row) {
  Numbers numbers;
  std::copy_n(row.begin(), numbers.size(), numbers.begin());
  return std::bit_cast<Filters>(numbers);
}

void store(const Filters& filters, std::span<double> row) {
  std::ranges::copy(std::bit_cast<Numbers>(filters), row.begin());
}

/// The score of the class at `position`; past the last, that of a class without rows.
double score_of(std::span<const double> fits, double sum, std::size_t position) {
  const double score = (position < fits.size() ? 2.0 * fits[position] : 0.0) - sum;
  return std::fmax(-largest_score, std::fmin(score, largest_score));
}

/// Platt's sigmoid, with the covariance that these rows leave it. The positive ones come first.
Filter fit_filter(std::span<const double> scores, std::span<const double> weights,
                  std::size_t positives) {
  const learners::Sigmoid sigmoid = learners::fit_sigmoid(scores, weights, positives);
  const Filter prior;
  double by_slope = 1.0 / prior.slope_variance;
  double by_both = 0.0;
  double by_shift = 1.0 / prior.shift_variance;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    const double p = 1.0 / (1.0 + std::exp(sigmoid.a * scores[i] + sigmoid.b));
    const double curvature = weights[i] * p * (1.0 - p);
    by_slope += curvature * scores[i] * scores[i];
    by_both += curvature * scores[i];
    by_shift += curvature;
  }
  const double determinant = by_slope * by_shift - by_both * by_both;
  return {-sigmoid.a, -sigmoid.b, by_shift / determinant, -by_both / determinant,
          by_slope / determinant};
}

}  // namespace

RidgeCalibration blank_calibration(std::size_t classes) {
  RidgeCalibration calibration{Matrix(classes + 1, Numbers().size())};
  for (std::size_t k = 0; k <= classes; ++k) store({}, calibration.filters.row(k));
  return calibration;
}

void require_valid_calibration(const RidgeCalibration& calibration, std::size_t classes) {
  const Matrix& filters = calibration.filters;
  if (filters.rows() != classes + 1 || filters.columns() != Numbers().size() ||
      !linalg::all_finite(filters.values()) || !(calibration.rows >= 0.0) ||
      !(calibration.weight >= 0.0) || !std::isfinite(calibration.rows + calibration.weight)) {
    throw InvalidInput("the stored ridge model has an invalid calibration");
  }
}

void insert_class(RidgeCalibration& calibration, std::size_t position) {
  Matrix& filters = calibration.filters;
  const std::size_t last = filters.rows();
  filters.resize_rows(last + 1);
  std::ranges::copy(filters.row(last - 1), filters.row(last).begin());
  std::rotate(filters.row(position).data(), filters.row(last - 1).data(), filters.row(last).data());
}

void calibrate(RidgeCalibration& calibration, std::span<const double> fits, std::size_t position,
               double weight) {
  if (weight == 0.0) return;
  calibration.rows = loss_decay * calibration.rows + 1.0;
  calibration.weight = loss_decay * calibration.weight + weight;
  const double relative_weight = weight / calibration.weight * calibration.rows;
  const double sum = std::accumulate(fits.begin(), fits.end(), 0.0);
  for (std::size_t k = 0; k <= fits.size(); ++k) {
    Filters filters = filters_in(calibration.filters.row(k));
    const double score = score_of(fits, sum, k);
    for (std::size_t speed = 0; speed < drifts.size(); ++speed) {
      filters[speed].learn(score, k == position, relative_weight);
      filters[speed].pass_row(drifts[speed], filters.front().shift);
    }
    store(filters, calibration.filters.row(k));
  }
}

RidgeCalibration fit_calibration(const Matrix& fits, std::span<const std::size_t> positions,
                                 std::span<const double> weights) {
  const auto weight_of = [&](std::size_t row) { return weights.empty() ? 1.0 : weights[row]; };
  std::vector<std::size_t> rows;
  std::vector<double> sums(fits.rows());
  double total = 0.0;
  for (std::size_t row = 0; row < fits.rows(); ++row) {
    if (weight_of(row) > 0.0) rows.push_back(row);
    sums[row] = std::accumulate(fits.row(row).begin(), fits.row(row).end(), 0.0);
    total += weight_of(row);
  }
  const double mean_weight = total / static_cast<double>(rows.size());
  RidgeCalibration calibration = blank_calibration(fits.columns());
  calibration.rows = std::min(static_cast<double>(rows.size()), 1.0 / (1.0 - loss_decay));
  calibration.weight = calibration.rows * mean_weight;

  const runtime::Context context;
  std::vector<double> scores(rows.size());
  std::vector<double> relative_weights(rows.size());
  for (std::size_t k = 0; k <= fits.columns(); ++k) {
    context.poll();
    const auto negatives =
        std::ranges::partition(rows, [&](std::size_t row) { return positions[row] == k; });
    for (std::size_t i = 0; i < rows.size(); ++i) {
      scores[i] = score_of(fits.row(rows[i]), sums[rows[i]], k);
      relative_weights[i] = weight_of(rows[i]) / mean_weight;
    }
    Filters filters;
    filters.fill(fit_filter(scores, relative_weights, rows.size() - negatives.size()));
    store(filters, calibration.filters.row(k));
  }
  return calibration;
}

Matrix sigmoids_of(const RidgeCalibration& calibration) {
  Matrix sigmoids(2, calibration.filters.rows() - 1);
  for (std::size_t k = 0; k < sigmoids.columns(); ++k) {
    const Filter best =
        std::ranges::min(filters_in(calibration.filters.row(k)), {}, &Filter::recent_loss);
    sigmoids(0, k) = -best.slope;
    sigmoids(1, k) = -best.shift;
  }
  return sigmoids;
}

}  // namespace fitlet::ridge
