// The update of a ridge model by one row, on a record whose numbers are vectors: each lane is
// another group. It is the arithmetic of ridge::Estimate::learn_row, with a choice between two
// values wherever that has a branch. The same code takes plain doubles for a group that is alone.
#if defined(FITLET_LANE_UPDATE_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FITLET_LANE_UPDATE_INL
#undef FITLET_LANE_UPDATE_INL
#else
#define FITLET_LANE_UPDATE_INL
#endif

#include <cstddef>
#include <limits>

#include "fitlet/embedded/ridge_steps.hpp"
#include "fitlet/embedded/udu.hpp"
#include "learners/grouped/record.hpp"
#include "linalg/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace fitlet::grouped::HWY_NAMESPACE {

using namespace linalg::HWY_NAMESPACE;

/// A vector that the recurrence in embedded/udu.hpp can take for a number.
struct Lanes {
  Lanes() {}  // NOLINT(modernize-use-equals-default): only a body gets this target's instructions.
  Lanes(VecF64 vector) : values(vector) {}
  Lanes(double value) : values(hn::Set(f64, value)) {}
  // The recurrence is compiled for the plain target. If it is not inlined, the two must agree on
  // how to pass this type, and a copy constructor makes both pass it in memory.
  Lanes(const Lanes& other) : values(other.values) {}  // NOLINT(modernize-use-equals-default)
  Lanes& operator=(const Lanes&) = default;

  VecF64 values;
};

inline Lanes operator+(const Lanes& a, const Lanes& b) { return a.values + b.values; }
inline Lanes operator-(const Lanes& a, const Lanes& b) { return a.values - b.values; }
inline Lanes operator*(const Lanes& a, const Lanes& b) { return a.values * b.values; }
inline Lanes operator/(const Lanes& a, const Lanes& b) { return a.values / b.values; }
inline Lanes operator-(const Lanes& a) { return hn::Neg(a.values); }

inline Lanes if_above(const Lanes& value, double limit, const Lanes& then, const Lanes& otherwise) {
  return hn::IfThenElse(value.values > hn::Set(f64, limit), then.values, otherwise.values);
}
inline double if_above(double value, double limit, double then, double otherwise) {
  return value > limit ? then : otherwise;
}

/// The passes over a packed U that embedded::update_factors needs, a column at a time.
template <class Number>
struct ColumnSweep {
  using Real = Number;
  static constexpr std::size_t width = 1;

  static Real running_sums(const Real* terms, const Real& start, Real* before) {
    *before = start;
    return start + *terms;
  }

  const Real* project(std::size_t j) {
    const Real* const column = upper + ridge::packed_start(j);
    Real sum = x[j];
    for (std::size_t i = 0; i < j; ++i) sum = sum + column[i] * x[i];
    f = sum;
    return &f;
  }

  void update(std::size_t j, const Real* v, const Real* lambda) const {
    Real* const column = upper + ridge::packed_start(j);
    for (std::size_t i = 0; i < j; ++i) {
      const Real old = column[i];
      const Real g = gain[i];
      column[i] = old + *lambda * g;
      gain[i] = g + *v * old;
    }
    gain[j] = *v;
  }

  void finish() const {}

  Real* upper;
  const Real* x;
  Real* gain;
  Real f = 0.0;
};

/// Updates a record in place. Features other than 0 is their number, which lets the loops unroll.
template <class Real, std::size_t Features>
class LaneUpdate {
 public:
  /// Above 0 in a lane that has met a row that needs care. Its numbers are then void.
  Real needs_care = 0.0;

  LaneUpdate(Real* record, const Layout& layout, const RidgeOptions& options)
      : record_(record),
        layout_(layout),
        decay_(options.forgetting),
        growth_(1.0 / options.forgetting),
        centres_(options.fit_intercept) {}

  [[nodiscard]] Layout layout() const {
    return {Features != 0 ? Features : layout_.features, layout_.forgets};
  }

  /// Returns what was predicted for the row. See embedded::observe_row for its variance.
  Real learn_row(const Real* x, const Real& y, const Real& weight) {
    const Layout at = layout();
    const Real before = decay_ * record_[Layout::weight_sum];
    const Real weight_sum = record_[Layout::weight_sum] = before + weight;
    const Real mean_step = centres_ ? if_above(weight, 0.0, weight / weight_sum, 0.0) : 0.0;
    const Real precision = (centres_ ? before * mean_step : weight) * growth_;

    Real centred[capacity];
    Real fitted = 0.0;
    for (std::size_t j = 0; j < at.features; ++j) {
      Real& high = record_[at.mean_high() + j];
      Real& low = record_[at.mean_low() + j];
      centred[j] = x[j] - high - low;
      fitted = fitted + record_[Layout::weights + j] * centred[j];
      embedded::move_mean(high, low, mean_step * centred[j]);
    }
    Real& high = record_[Layout::target_high];
    Real& low = record_[Layout::target_low];
    const Real predicted = fitted + low + high;
    const Real target = y - high - low;
    embedded::move_mean(high, low, mean_step * target);
    record_[Layout::spread] = decay_ * (record_[Layout::spread] + precision * target * target);
    observe(centred, target - fitted, precision, decay_, growth_);
    return predicted;
  }

  /// Adds `amount`, which may be 0, to the penalty on a feature: it observes that its weight is 0.
  void add_penalty(std::size_t feature, const Real& amount) {
    Real unit[capacity];
    for (std::size_t j = 0; j < layout().features; ++j) unit[j] = j == feature ? 1.0 : 0.0;
    observe(unit, -record_[Layout::weights + feature], amount, 1.0, 1.0);
    Real& penalty = record_[layout().penalty() + feature];
    penalty = penalty + amount;
  }

 private:
  static constexpr std::size_t capacity = Features != 0 ? Features : most_lane_features;

  /// Takes the step of recursive least squares, for a row whose variance is 1 / precision. With a
  /// precision of 0 the row is replaced by zeros, and the model only forgets.
  void observe(Real* x, const Real& error, const Real& precision, double decay, double growth) {
    constexpr double least = std::numeric_limits<double>::min();
    const Layout at = layout();
    Real* const diagonal = record_ + at.diagonal();
    for (std::size_t j = 0; j < at.features; ++j) {
      x[j] = if_above(precision, least, x[j], 0.0);
      const Real information = record_[at.information() + j] + precision * x[j] * x[j];
      needs_care =
          if_above(information * diagonal[j], ridge::most_plain_inflation, 1.0, needs_care);
      record_[at.information() + j] = decay * information;
    }
    Real gain[capacity];
    ColumnSweep<Real> sweep{record_ + at.upper(), x, gain};
    const Real variance = if_above(precision, least, 1.0 / precision, 1.0);
    const Real total =
        embedded::update_factors(sweep, at.features, diagonal, variance, Real(growth));
    const Real step = if_above(precision, least, error / total, 0.0);
    record_[Layout::objective] = decay * (record_[Layout::objective] + error * step);
    for (std::size_t j = 0; j < at.features; ++j)
      record_[Layout::weights + j] = record_[Layout::weights + j] + step * gain[j];
  }

  Real* record_;
  Layout layout_;
  double decay_;
  double growth_;
  bool centres_;
};

}  // namespace fitlet::grouped::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
