#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

#include "fitlet/embedded/plain_sweep.hpp"
#include "fitlet/embedded/ridge_steps.hpp"
#include "fitlet/embedded/status.hpp"
#include "fitlet/embedded/udu.hpp"

namespace fitlet::embedded {

/// The most that a row's weight and the sizes of its values may add up to. It also limits alpha and
/// 1 / alpha, so that x^2 / alpha stays finite.
template <class Real>
inline constexpr Real largest_ridge_value = sizeof(Real) == 4 ? Real(1e12) : Real(1e100);

template <class Real>
struct RidgeSettings {
  Real alpha = 1;
  bool fit_intercept = true;
  /// Decay per row, from 1e-6 to 1. Below 1, the model remembers about 1 / (1 - forgetting) rows.
  Real forgetting = 1;

  [[nodiscard]] constexpr bool valid() const {
    return alpha >= 1 / largest_ridge_value<Real> && alpha <= largest_ridge_value<Real> &&
           forgetting >= Real(1e-6) && forgetting <= 1;
  }
};

/// A host model's state, as `fitlet export --state` writes it.
template <class Real>
struct RidgeSnapshot {
  RidgeSettings<Real> settings;
  std::size_t features;
  std::size_t outputs;
  std::uint64_t rows_seen;
  Real weight_sum;
  const Real* weights;  ///< Outputs by features.
  const Real* means;    ///< Those of the features and the outputs, then what rounding left of each.
  const Real* upper;    ///< U above its diagonal, column by column.
  const Real* diagonal;
  const Real* penalty;
};

/// The host's OnlineRidge at a fixed size, in float or double. The object holds its whole state,
/// about Features^2 / 2 numbers, and can be stored by copying its bytes. Call start() or restore()
/// first.
template <class Real, std::size_t Features, std::size_t Outputs = 1>
class OnlineRidge {
 public:
  /// Forgets everything.
  Status start(const RidgeSettings<Real>& settings = {}) {
    if (!settings.valid()) return Status::bad_option;
    begin(settings, 0, 0);
    for (Real& value : weights_) value = 0;
    for (std::size_t j = 0; j < Features + Outputs; ++j) mean_high_[j] = mean_low_[j] = 0;
    for (std::size_t j = 0; j < Features; ++j) {
      diagonal_[j] = 1 / settings.alpha;
      penalty_[j] = settings.alpha;
    }
    return Status::ok;
  }

  /// Goes on from where a host model stood.
  Status restore(const RidgeSnapshot<Real>& from) {
    if (from.features != Features || from.outputs != Outputs) return Status::bad_size;
    if (!from.settings.valid()) return Status::bad_option;
    begin(from.settings, from.rows_seen, from.weight_sum);
    for (std::size_t at = 0; at < Outputs * Features; ++at) weights_[at] = from.weights[at];
    for (std::size_t j = 0; j < Features + Outputs; ++j) {
      mean_high_[j] = from.means[j];
      mean_low_[j] = from.means[Features + Outputs + j];
    }
    const Real* value = from.upper;
    for (std::size_t j = 0; j < Features; ++j) {
      diagonal_[j] = from.diagonal[j];
      penalty_[j] = from.penalty[j];
      for (std::size_t i = 0; i < j; ++i) upper_[Sweep::offset(i, j)] = *value++;
    }
    return Status::ok;
  }

  /// Learns one row. Returns bad_input, and changes nothing, for NaN, values beyond
  /// largest_ridge_value or a negative weight.
  Status learn_one(std::span<const Real, Features> x, std::span<const Real, Outputs> y,
                   Real weight = 1) {
    if (settings_.alpha == 0) return Status::bad_option;
    Real size = weight;
    Real centred[columns + Outputs];
    FITLET_DEVICE_UNROLL
    for (std::size_t j = 0; j < Features; ++j) {
      size += std::fabs(x[j]);
      centred[j] = centre(x[j], j);
    }
    for (std::size_t j = Features; j < columns; ++j) centred[j] = 0;
    for (std::size_t o = 0; o < Outputs; ++o) {
      size += std::fabs(y[o]);
      centred[columns + o] = centre(y[o], Features + o);
    }
    if (weight < 0 || !(size <= largest_ridge_value<Real>)) return Status::bad_input;

    const Observation<Real> row =
        observe_row(weight_sum_, weight, settings_.forgetting, settings_.fit_intercept);
    if (row.informative) {
      observe(centred, row.variance, row.growth);
    } else {
      for (Real& value : diagonal_) value *= row.growth;
    }
    if (row.mean_step == 1) {
      // A row that outweighs all before it is the new mean, exactly.
      for (std::size_t j = 0; j < Features + Outputs; ++j) {
        mean_high_[j] = j < Features ? x[j] : y[j - Features];
        mean_low_[j] = 0;
      }
    } else if (row.mean_step != 0) {
      FITLET_DEVICE_UNROLL
      for (std::size_t j = 0; j < Features; ++j) follow(j, row.mean_step * centred[j]);
      for (std::size_t o = 0; o < Outputs; ++o) {
        follow(Features + o, row.mean_step * centred[columns + o]);
      }
    }
    ++rows_seen_;
    if (settings_.forgetting < 1) top_up_penalty(centred);
    return Status::ok;
  }

  void predict_one(std::span<const Real, Features> x, std::span<Real, Outputs> y) const {
    for (std::size_t o = 0; o < Outputs; ++o) {
      Real sum = mean_low_[Features + o];
      for (std::size_t j = 0; j < Features; ++j)
        sum += weights_[o * Features + j] * centre(x[j], j);
      y[o] = mean_high_[Features + o] + sum;
    }
  }

  /// Outputs by features.
  [[nodiscard]] std::span<const Real, Outputs * Features> coef() const { return weights_; }
  [[nodiscard]] Real intercept(std::size_t output = 0) const {
    Real sum = mean_low_[Features + output];
    for (std::size_t j = 0; j < Features; ++j)
      sum += weights_[output * Features + j] * centre(0, j);
    return mean_high_[Features + output] + sum;
  }
  [[nodiscard]] std::uint64_t rows_seen() const { return rows_seen_; }

 private:
  using Sweep = PlainSweep<Real>;
  /// The columns beyond Features have D = 0, and stay 0.
  static constexpr std::size_t columns =
      (Features + Sweep::width - 1) / Sweep::width * Sweep::width;

  [[nodiscard]] Real centre(Real value, std::size_t j) const {
    return (value - mean_high_[j]) - mean_low_[j];
  }

  void follow(std::size_t j, Real change) { move_mean(mean_high_[j], mean_low_[j], change); }

  void begin(const RidgeSettings<Real>& settings, std::uint64_t rows_seen, Real weight_sum) {
    settings_ = settings;
    rows_seen_ = rows_seen;
    weight_sum_ = weight_sum;
    for (Real& value : upper_) value = 0;
    for (Real& value : diagonal_) value = 0;
    if (settings.forgetting < 1) schedule_ = {Features, settings.forgetting, rows_seen};
  }

  /// Learns that x'W = y, where `row` holds x and then y.
  void observe(const Real* row, Real variance, Real growth) {
    Real gain[columns];
    Sweep sweep{upper_, row, gain};
    const Real total = update_factors(sweep, columns, diagonal_, variance, growth);
    for (std::size_t o = 0; o < Outputs; ++o) {
      Real* const weights = weights_ + o * Features;
      Real residual = row[columns + o];
      FITLET_DEVICE_UNROLL
      for (std::size_t j = 0; j < Features; ++j) residual -= weights[j] * row[j];
      const Real step = residual / total;
      FITLET_DEVICE_UNROLL
      for (std::size_t j = 0; j < Features; ++j) weights[j] += step * gain[j];
    }
  }

  void top_up_penalty(Real (&scratch)[columns + Outputs]) {
    for (Real& value : penalty_) value *= settings_.forgetting;
    schedule_.advance([&](std::size_t feature) {
      const Real amount = Real(TopUpSchedule::ceiling) * settings_.alpha - penalty_[feature];
      if (amount == 0) return;
      for (Real& value : scratch) value = 0;
      scratch[feature] = 1;
      observe(scratch, 1 / amount, 1);
      penalty_[feature] += amount;
    });
  }

  // All zeros at first, so that a static model takes no flash.
  RidgeSettings<Real> settings_{0, false, 0};
  std::uint64_t rows_seen_ = 0;
  Real weight_sum_ = 0;
  TopUpSchedule schedule_{};
  Real weights_[Outputs * Features] = {};
  Real mean_high_[Features + Outputs] = {};
  Real mean_low_[Features + Outputs] = {};
  Real penalty_[Features] = {};
  Real diagonal_[columns] = {};
  Real upper_[columns * (columns - 1) / 2] = {};
};

}  // namespace fitlet::embedded
