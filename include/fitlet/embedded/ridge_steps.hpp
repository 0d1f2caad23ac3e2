#pragma once

// What online ridge adds to the covariance update: running means for the intercept, row weights,
// forgetting, and the top-ups that keep the penalty from being forgotten too.

#include "reals.hpp"

namespace fitlet {
namespace embedded {

/// How one observation enters the model. The default is a plain equation x'W = y, which is not
/// centred and leaves the means alone.
template <class Real>
struct Observation {
  /// The r of the covariance update. Negative to take a row out.
  Real variance = 1;
  /// The factor on everything learned before, and its inverse.
  Real decay = 1;
  Real growth = 1;
  /// How far the means move toward the row.
  Real mean_step = 0;
  /// The weight of a row of data; 0 for a plain equation.
  Real weight = 0;
  bool centred = false;
  /// False if it says nothing about W: a row of weight 0, or the first row of a centred model.
  bool informative = true;
};

/// Describes a row of data, and adds its weight to `weight_sum`.
///
/// About the old mean, a row of weight s joins rows of weight w as one of weight sw / (s + w).
/// Forgetting divides C by b before the update, which is to multiply r by b and divide after it.
template <class Real>
Observation<Real> observe_row(Real& weight_sum, Real weight, Real forgetting, bool fit_intercept) {
  const Real before = forgetting * weight_sum;
  weight_sum = before + weight;
  Observation<Real> row;
  row.decay = forgetting;
  row.growth = 1 / forgetting;
  row.weight = weight;
  row.centred = true;
  const bool moves_means = fit_intercept && weight != 0;
  if (moves_means) row.mean_step = weight / weight_sum;
  const Real numerator = moves_means ? forgetting * weight_sum : forgetting;
  const Real denominator = moves_means ? before * weight : weight;
  constexpr Real least = sizeof(Real) == sizeof(float) ? Real(FLT_MIN) : Real(DBL_MIN);
  row.informative = denominator >= least || denominator <= -least;
  if (row.informative) row.variance = numerator / denominator;
  return row;
}

/// Moves a mean that is kept as high + low. The low part holds what rounding drops from the high
/// one, so a timestamp is centred as exactly as a small number.
template <class Real>
void move_mean(Real& high, Real& low, const Real& change) {
  const Real carried = as_computed(low + change);
  const Real moved = as_computed(high + carried);
  low = carried - as_computed(moved - high);
  high = moved;
}

/// Says which coordinates have their penalty raised to `ceiling` times alpha after each row.
///
/// They take turns, evenly spread over a period in which a penalty decays by at most ceiling^2.
/// The first round runs at double speed, since the penalties start at alpha.
class TopUpSchedule {
 public:
  static constexpr double ceiling = 1.9;

  TopUpSchedule() = default;

  /// The schedule as it stands after `rows` rows, for a forgetting factor below 1.
  template <class Real>
  TopUpSchedule(uint32_t features, Real forgetting, uint64_t rows = 0) : features_(features) {
    constexpr auto longest = Real(UINT32_C(1) << 30U);
    const Real period = forgetting < Real(0.5) ? 1 : Real(2 * log_ceiling) / minus_log(forgetting);
    period_ = static_cast<uint32_t>(period < 1 ? 1 : period < longest ? period : longest);
    fast_rows_ = (period_ + 1) / 2;
    if (rows == 0) return;
    const uint32_t done = rows < fast_rows_ ? static_cast<uint32_t>(rows) : fast_rows_;
    const uint64_t credit = (rows + done) % period_ * features;
    fast_rows_ -= done;
    next_ = static_cast<uint32_t>(credit / period_);
    credit_ = static_cast<uint32_t>(credit % period_);
  }

  /// Passes one row, and calls top_up(coordinate) for each coordinate that falls due.
  template <class TopUp>
  void advance(const TopUp& top_up) {
    credit_ += features_;
    if (fast_rows_ > 0) {
      credit_ += features_;
      --fast_rows_;
    }
    for (; credit_ >= period_; credit_ -= period_) {
      top_up(static_cast<size_t>(next_));
      if (++next_ == features_) next_ = 0;
    }
  }

 private:
  static constexpr double log_ceiling = 0.6418538861723947;

  /// -ln(value) from 1/2 to 1, as 2 artanh((1 - value) / (1 + value)), since there may be no libm.
  template <class Real>
  static Real minus_log(Real value) {
    const Real z = (1 - value) / (1 + value);
    Real series = 0;
    // Each term is a ninth of the one before at most, so these are enough for a double.
    Real odd = 35;
    for (int terms = 18; terms > 0; --terms, odd -= 2) series = 1 / odd + z * z * series;
    return 2 * z * series;
  }

  uint32_t features_ = 0;
  uint32_t period_ = 0;
  uint32_t fast_rows_ = 0;
  uint32_t credit_ = 0;
  uint32_t next_ = 0;
};

}  // namespace embedded
}  // namespace fitlet
