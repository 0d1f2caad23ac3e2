#pragma once

// After n rows, a row changes a ridge model's state by about 1 / n of its size. From 2^24 rows on,
// rounding a float to nearest would drop every change, and the model would stand still. Rounded up
// or down by chance, a sum is right on average, so small changes add up, at no cost in memory.

#include "plain_sweep.hpp"
#include "reals.hpp"

namespace fitlet {
namespace embedded {

/// Adds up to half a last place either way to a float sum, before it is rounded.
class Dither {
 public:
  /// It adds nothing.
  Dither() = default;
  /// Multiples of the golden ratio cover the range evenly, whatever period the rows have.
  explicit Dither(uint32_t row) : is_on_(true) {
    const float from_one_to_two = with_bits(UINT32_C(0x3F800001) | row * UINT32_C(0x9E3779B9) >> 9);
    share_ = (from_one_to_two - 1.5F) * FLT_EPSILON;
  }

  bool is_on() const { return is_on_; }

  FITLET_SMALL float add(float value, float change) const {
    const float power_of_two = with_bits(size_bits(value) & UINT32_C(0x7F800000));
    return value + as_computed(change + share_ * power_of_two);
  }
  double add(double value, double change) const {
    return sizeof value == sizeof(float)
               ? add(static_cast<float>(value), static_cast<float>(change))
               : value + change;
  }

 private:
  static float with_bits(uint32_t bits) {
    float value = 0;
    fitlet_copy_bytes(&value, &bits, sizeof bits);
    return value;
  }

  float share_ = 0;
  bool is_on_ = false;
};

/// The passes of PlainSweep with a dither, a column at a time.
template <class Number>
struct DitheredSweep {
  using Real = Number;
  static constexpr size_t width = 1;

  Real* upper;
  const Real* x;
  Real* gain;
  Real* diagonal;
  /// The growth of D, less 1.
  Real excess_growth;
  Dither dither;
  Real f;
  Real old_diagonal;

  static Real running_sums(const Real* terms, Real start, Real* before) {
    *before = start;
    return start + *terms;
  }

  FITLET_SMALL const Real* project(size_t column) {
    old_diagonal = diagonal[column];
    f = x[column];
    for (size_t i = 0; i < column; ++i) f += upper[PlainSweep<Real>::offset(i, column)] * x[i];
    return &f;
  }

  FITLET_SMALL void update(size_t column, const Real* v, const Real* lambda) const {
    for (size_t i = 0; i < column; ++i) {
      Real& element = upper[PlainSweep<Real>::offset(i, column)];
      const Real old = element;
      element = dither.add(old, *lambda * gain[i]);
      gain[i] += *v * old;
    }
    gain[column] = *v;
    // A larger change of D needs no dither, and would lose digits as a difference.
    constexpr Real small = Real(1) / 256;
    const Real share = -*lambda * *v;
    if (share < small) {
      diagonal[column] =
          dither.add(old_diagonal, old_diagonal * (excess_growth - share) / (1 + share));
    }
  }

  void finish() const {}
};

}  // namespace embedded
}  // namespace fitlet
