#pragma once

#include "dither.hpp"
#include "plain_sweep.hpp"
#include "ridge_steps.hpp"
#include "saved_state.hpp"
#include "status.hpp"
#include "udu.hpp"

namespace fitlet {
namespace embedded {

/// The most that a row's weight and each of its values may be. It also limits alpha and 1 / alpha,
/// so that x^2 / alpha stays finite.
template <class Real>
constexpr Real largest_ridge_value() {
  return sizeof(Real) == sizeof(float) ? Real(1e12)
                                       : Real(1e25) * Real(1e25) * Real(1e25) * Real(1e25);
}

template <class Real>
struct RidgeSettings {
  Real alpha = 1;
  bool fit_intercept = true;
  /// Decay per row, from 1e-6 to 1. Below 1, the model remembers about 1 / (1 - forgetting) rows.
  Real forgetting = 1;

  /// For a compiler without designated initialisers.
  static RidgeSettings of(Real alpha, bool fit_intercept = true, Real forgetting = 1) {
    RidgeSettings settings;
    settings.alpha = alpha;
    settings.fit_intercept = fit_intercept;
    settings.forgetting = forgetting;
    return settings;
  }

  bool valid() const {
    return is_within(alpha, largest_ridge_value<Real>()) && is_within(forgetting, Real(1)) &&
           alpha >= 1 / largest_ridge_value<Real>() && forgetting >= Real(1e-6);
  }
};

/// A host model's state, as `fitlet export --state` writes it. Its tables are FITLET_FLASH.
template <class Real>
struct RidgeSnapshot {
  struct {
    Real alpha;
    bool fit_intercept;
    Real forgetting;
  } settings;
  size_t features;
  size_t outputs;
  uint64_t rows_seen;
  Real weight_sum;
  const Real* weights;  ///< Outputs by features.
  const Real* means;    ///< Those of the features and the outputs, then what rounding left of each.
  const Real* upper;    ///< U above its diagonal, column by column.
  const Real* diagonal;
  const Real* penalty;
  const Real* sums;  ///< Each output's objective, then its spread; or null.
  uint64_t origin;   ///< The host's name for the rows that it has learned; or 0.
};

/// The length of a saved OnlineRidge.
constexpr size_t saved_ridge_bytes(size_t features, size_t outputs, size_t real_bytes) {
  return saved_frame_bytes + 2 * sizeof(uint32_t) + 2 * sizeof(uint64_t) + 1 +
         real_bytes * (3 + outputs * (features + 4) + 4 * features + features * (features - 1) / 2);
}

/// The host's OnlineRidge at a fixed size, in float or double. The object holds its whole state,
/// about Features^2 / 2 numbers. Call start(), restore() or load() first.
template <class Real, size_t Features, size_t Outputs = 1>
class OnlineRidge {
 public:
  using Inputs = SizedSpan<const Real, Features>;
  using Targets = SizedSpan<const Real, Outputs>;

  static constexpr size_t saved_bytes() {
    return saved_ridge_bytes(Features, Outputs, sizeof(Real));
  }

  /// Forgets everything.
  FITLET_SMALL Status start(const RidgeSettings<Real>& settings = RidgeSettings<Real>()) {
    if (!settings.valid()) return Status::bad_option;
    clear();
    alpha_ = settings.alpha;
    fit_intercept_ = settings.fit_intercept;
    forgetting_ = settings.forgetting;
    for (size_t j = 0; j < Features; ++j) {
      diagonal_[j] = 1 / alpha_;
      penalty_[j] = alpha_;
    }
    if (forgetting_ < 1) schedule_ = TopUpSchedule(Features, forgetting_);
    return Status::ok;
  }

  /// Goes on from where a host model stood.
  Status restore(const RidgeSnapshot<Real>& from) {
    if (from.features != Features || from.outputs != Outputs) return Status::bad_size;
    const Status verdict = start(RidgeSettings<Real>::of(
        from.settings.alpha, from.settings.fit_intercept, from.settings.forgetting));
    if (verdict != Status::ok) return verdict;
    rows_seen_ = from.rows_seen;
    weight_sum_ = from.weight_sum;
    copy(from.weights, weights_);
    copy(from.means, mean_high_);
    copy(from.means + Features + Outputs, mean_low_);
    copy(from.penalty, penalty_);
    if (from.sums != nullptr) copy(from.sums, sums_);
    for (size_t j = 0, at = 0; j < Features; ++j) {
      diagonal_[j] = FITLET_READ(from.diagonal[j]);
      for (size_t i = 0; i < j; ++i, ++at)
        upper_[Sweep::offset(i, j)] = FITLET_READ(from.upper[at]);
    }
    origin_ = from.origin != 0 ? from.origin : settled_name();
    seek_schedule();
    return Status::ok;
  }

  /// Writes saved_bytes() to `bytes`, which has room for `size`: an array, a pointer, or anything
  /// else that takes bytes[i] = byte, as Arduino's EEPROM does. Returns bad_state, and writes
  /// nothing, if a number of the object is not finite. The first save names a model that has no
  /// name yet, so that a merge knows the later saves to hold the same rows.
  template <class Bytes>
  Status save(Bytes&& bytes, size_t size) {
    if (size < saved_bytes()) return Status::bad_size;
    FiniteCheck check;
    transfer(*this, check);
    if (!check.passed) return Status::bad_state;
    if (!is_started()) return Status::bad_option;
    if (origin_ == 0 && rows_seen_ != 0) origin_ = early_name();
    StateWriter<Bytes> writer(bytes, kind, saved_bytes());
    writer.integer(uint32_t{Features});
    writer.integer(uint32_t{Outputs});
    transfer(*this, writer);
    writer.finish();
    return Status::ok;
  }

  /// Goes on from what save() wrote. Returns bad_state for torn or erased bytes, and bad_size for
  /// those of another shape or type, and then changes nothing.
  template <class Bytes>
  Status load(Bytes&& bytes, size_t size) {
    StateReader<Bytes> reader(bytes, size);
    if (reader.status() != Status::ok) return reader.status();
    if (!reader.is(kind) || reader.length() != saved_bytes() ||
        reader.template take<uint32_t>() != Features ||
        reader.template take<uint32_t>() != Outputs) {
      return Status::bad_size;
    }
    clear();
    transfer(*this, reader);
    seek_schedule();
    return Status::ok;
  }

  /// Learns one row. Returns bad_input, and changes nothing, for NaN, a value beyond
  /// largest_ridge_value(), a negative weight, or a row that swamps() the model. Returns bad_state
  /// if the object's own numbers are no longer finite, as when it has been overwritten with erased
  /// flash.
  FITLET_SMALL Status learn_one(Inputs x, Targets y, Real weight = 1) {
    if (!is_started()) return is_finite(alpha_) ? Status::bad_option : Status::bad_state;
    constexpr Real largest = largest_ridge_value<Real>();
    if (!is_within(weight, largest) || weight < 0) return Status::bad_input;
    Real centred[columns + Outputs];
    Real residuals[Outputs];
    for (size_t o = 0; o < Outputs; ++o) {
      if (!is_within(y[o], largest)) return Status::bad_input;
      residuals[o] = centred[columns + o] = centre(y[o], Features + o);
    }
    FITLET_DEVICE_UNROLL
    for (size_t j = 0; j < Features; ++j) {
      if (!is_within(x[j], largest)) return Status::bad_input;
      centred[j] = centre(x[j], j);
      for (size_t o = 0; o < Outputs; ++o) residuals[o] -= weights_[o * Features + j] * centred[j];
    }
    for (size_t j = Features; j < columns; ++j) centred[j] = 0;
    for (size_t o = 0; o < Outputs; ++o) {
      if (swamps(centred[columns + o] - residuals[o], o) && size_bits(weight) != 0)
        return Status::bad_input;
    }

    const bool is_slight = sizeof(Real) == sizeof(float) && weight_sum_ > rows_to_dither * weight;
    const Dither dither = is_slight ? Dither(static_cast<uint32_t>(rows_seen_)) : Dither();
    const Real old_weight_sum = weight_sum_;
    const Observation<Real> row = observe_row(weight_sum_, weight, forgetting_, fit_intercept_);
    if (is_slight) weight_sum_ = decayed(old_weight_sum, row.decay, weight, dither);
    if (row.informative) {
      observe(centred, residuals, row.variance, row.decay, dither);
    } else {
      for (Real& value : diagonal_) value *= row.growth;
      for (size_t o = 0; o < Outputs; ++o) sums_[o] *= row.decay;
    }
    for (size_t o = 0; o < Outputs; ++o) {
      const Real gap = centred[columns + o];
      Real& spread = sums_[Outputs + o];
      spread = decayed(spread, row.decay, weight * (1 - row.mean_step) * gap * gap, dither);
    }
    move_means(x, y, centred, row.mean_step);
    if (++rows_seen_ >= rows_in_an_origin && origin_ == 0) origin_ = settled_name();
    if (forgetting_ < 1) top_up_penalty(centred, residuals, dither);
    // Any number of U, D or the means that is not finite has reached the weights by now.
    for (size_t o = 0; o < Outputs; ++o) {
      if (!is_finite(weights_[o * Features])) return Status::bad_state;
    }
    return Status::ok;
  }

  void predict_one(Inputs x, SizedSpan<Real, Outputs> y) const {
    for (size_t o = 0; o < Outputs; ++o) {
      Real sum = mean_low_[Features + o];
      for (size_t j = 0; j < Features; ++j) sum += weights_[o * Features + j] * centre(x[j], j);
      y[o] = mean_high_[Features + o] + as_computed(sum);
    }
  }

  /// Outputs by features.
  SizedSpan<const Real, Outputs * Features> coef() const {
    return SizedSpan<const Real, Outputs * Features>::at(weights_);
  }
  Real intercept(size_t output = 0) const {
    Real sum = mean_low_[Features + output];
    for (size_t j = 0; j < Features; ++j) sum += weights_[output * Features + j] * centre(0, j);
    return mean_high_[Features + output] + sum;
  }
  uint64_t rows_seen() const { return rows_seen_; }

 private:
  using Sweep = PlainSweep<Real>;
  /// The columns beyond Features have D = 0, and stay 0.
  static constexpr size_t columns = (Features + Sweep::width - 1) / Sweep::width * Sweep::width;
  static constexpr SavedKind kind =
      sizeof(Real) == sizeof(float) ? SavedKind::float_ridge : SavedKind::double_ridge;
  /// Float is dithered once the rows before outweigh a row by this much. With less, more models pay
  /// for it; with more, rounding biases the weight sum by over 0.1% first.
  static constexpr Real rows_to_dither = 65536;
  /// The state after this many rows names the model, unless a save comes first, so that a merge can
  /// tell two saves of it from two models. With fewer, two devices would more often agree.
  static constexpr uint32_t rows_in_an_origin = 16;

  /// A prediction that is this many times the targets' standard deviation leaves them below its
  /// last place. With less, a 24-bit converter's range could be refused; with more, a glitch spoils
  /// 1%.
  static constexpr Real swamping_ratio =
      4 / (sizeof(Real) == sizeof(float) ? Real(FLT_EPSILON) : Real(DBL_EPSILON));

  /// A stream for transfer().
  struct FiniteCheck {
    bool passed = true;

    template <class Integer>
    void integer(Integer /*value*/) {}
    void real(const Real& value) { passed = passed && is_finite(value); }
  };

  /// Whether a row with this centred prediction would round away what has been learned, as a glitch
  /// of 0xFFFFFFFF does in float. A model that forgets recovers by itself, so it takes any row.
  bool swamps(Real predicted, size_t output) const {
    const Real rounding = predicted * (1 / swamping_ratio);
    const Real spread = sums_[Outputs + output];
    return !is_within(rounding * rounding * weight_sum_, spread) && size_bits(spread) != 0 &&
           is_within(Real(1), forgetting_) && is_finite(predicted);
  }

  bool is_started() const { return size_bits(alpha_) != 0 && is_finite(alpha_); }

  Real centre(Real value, size_t j) const {
    return as_computed(as_computed(value - mean_high_[j]) - mean_low_[j]);
  }

  /// decay * sum + term.
  FITLET_SMALL static Real decayed(Real sum, Real decay, Real term, const Dither& dither) {
    const Real change = term - (1 - decay) * sum;
    return dither.is_on() ? dither.add(sum, change) : sum + change;
  }

  template <size_t Size>
  static void copy(const Real* table, Real (&to)[Size]) {
    for (size_t at = 0; at < Size; ++at) to[at] = FITLET_READ(table[at]);
  }

  void clear() {
    rows_seen_ = origin_ = 0;
    weight_sum_ = 0;
    for (Real& value : weights_) value = 0;
    for (size_t j = 0; j < Features + Outputs; ++j) mean_high_[j] = mean_low_[j] = 0;
    for (Real& value : diagonal_) value = 0;
    for (Real& value : upper_) value = 0;
    for (Real& value : sums_) value = 0;
  }

  void seek_schedule() {
    if (forgetting_ < 1) schedule_ = TopUpSchedule(Features, forgetting_, rows_seen_);
  }

  /// Of the weights, and of the means' low parts for a target that never changes. It is 0 while
  /// every row has been the same, as those of two idle devices may be.
  uint64_t fingerprint() const { return hashed(hashed(0, weights_), mean_low_); }

  // The host's Lineage reads a name's two lowest bits: 1 if it is of many rows, and 0 if of few.
  uint64_t settled_name() const {
    const uint64_t hash = fingerprint();
    // Coarse readings give few low parts, so the covariance tells such devices apart.
    return hash == 0 ? 0 : hashed(hash, diagonal_) << 2 | 1;
  }
  uint64_t early_name() const { return (hashed(fingerprint(), mean_high_) + rows_seen_) << 2; }

  FITLET_SMALL static uint64_t hashed(uint64_t hash, Span<const Real> values) {
    for (const Real& value : values) hash += (hash << 15) + size_bits(value);
    return hash;
  }

  /// The fields of a saved state after its shape, for a StateWriter or a StateReader.
  template <class Self, class Stream>
  static void transfer(Self& self, Stream& stream) {
    stream.integer(self.rows_seen_);
    stream.integer(self.origin_);
    stream.integer(self.fit_intercept_);
    stream.real(self.alpha_);
    stream.real(self.forgetting_);
    stream.real(self.weight_sum_);
    for (auto& value : self.weights_) stream.real(value);
    for (auto& value : self.mean_high_) stream.real(value);
    for (auto& value : self.mean_low_) stream.real(value);
    for (auto& value : self.sums_) stream.real(value);
    for (auto& value : self.penalty_) stream.real(value);
    for (size_t j = 0; j < Features; ++j) stream.real(self.diagonal_[j]);
    for (size_t j = 0; j < Features; ++j) {
      for (size_t i = 0; i < j; ++i) stream.real(self.upper_[Sweep::offset(i, j)]);
    }
  }

  FITLET_SMALL Real update_dithered(const Real* row, Real* gain, Real variance, Real decay,
                                    const Dither& dither) {
    DitheredSweep<Real> sweep{upper_, row, gain, diagonal_, (1 - decay) / decay, dither, 0, 0};
    return update_factors(sweep, Features, diagonal_, variance, 1 / decay);
  }

  /// Learns that x'W = y, for x in `row` and y - x'W in `residuals`.
  FITLET_SMALL void observe(const Real* row, const Real* residuals, Real variance, Real decay,
                            const Dither& dither) {
    Real gain[columns];
    const bool dithers = sizeof(Real) == sizeof(float) && dither.is_on();
    Sweep sweep{upper_, row, gain, {}};
    const Real total = dithers ? update_dithered(row, gain, variance, decay, dither)
                               : update_factors(sweep, columns, diagonal_, variance, 1 / decay);
    for (size_t o = 0; o < Outputs; ++o) {
      Real* const weights = weights_ + o * Features;
      const Real residual = residuals[o];
      const Real step = residual / total;
      sums_[o] = decayed(sums_[o], decay, decay * residual * step, dither);
      if (dithers) {
        for (size_t j = 0; j < Features; ++j) weights[j] = dither.add(weights[j], step * gain[j]);
      } else {
        FITLET_DEVICE_UNROLL
        for (size_t j = 0; j < Features; ++j) weights[j] += step * gain[j];
      }
    }
  }

  void move_means(Inputs x, Targets y, const Real* centred, Real step) {
    if (step == 1) {
      // A row that outweighs all before it is the new mean, exactly.
      for (size_t j = 0; j < Features + Outputs; ++j) {
        mean_high_[j] = j < Features ? x[j] : y[j - Features];
        mean_low_[j] = 0;
      }
    } else if (step != 0) {
      FITLET_DEVICE_UNROLL
      for (size_t j = 0; j < Features; ++j)
        move_mean(mean_high_[j], mean_low_[j], step * centred[j]);
      for (size_t o = 0; o < Outputs; ++o) {
        move_mean(mean_high_[Features + o], mean_low_[Features + o], step * centred[columns + o]);
      }
    }
  }

  void top_up_penalty(Real (&scratch)[columns + Outputs], Real* residuals, const Dither& dither) {
    for (Real& value : penalty_) value *= forgetting_;
    schedule_.advance([&](size_t feature) {
      const Real amount = Real(TopUpSchedule::ceiling) * alpha_ - penalty_[feature];
      if (size_bits(amount) == 0) return;
      for (Real& value : scratch) value = 0;
      scratch[feature] = 1;
      for (size_t o = 0; o < Outputs; ++o) residuals[o] = -weights_[o * Features + feature];
      observe(scratch, residuals, 1 / amount, 1, dither);
      penalty_[feature] += amount;
    });
  }

  // All zeros at first, so that a static model takes no flash.
  Real alpha_ = 0;
  bool fit_intercept_ = false;
  Real forgetting_ = 0;
  uint64_t rows_seen_ = 0;
  uint64_t origin_ = 0;
  Real weight_sum_ = 0;
  TopUpSchedule schedule_{};
  Real weights_[Outputs * Features] = {};
  Real mean_high_[Features + Outputs] = {};
  Real mean_low_[Features + Outputs] = {};
  Real penalty_[Features] = {};
  Real diagonal_[columns] = {};
  Real upper_[columns * (columns - 1) / 2] = {};
  /// Each output's objective, then its spread. The host estimates the noise from them.
  Real sums_[2 * Outputs] = {};
};

}  // namespace embedded
}  // namespace fitlet
