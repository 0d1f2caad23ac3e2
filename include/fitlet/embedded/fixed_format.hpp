#pragma once

#include "language.hpp"

namespace fitlet {
namespace embedded {

/// The fixed-point format [int_bits.frac_bits], in two's complement: the sign is one of the integer
/// bits, so [6.18] has 24 bits and holds [-32, 32).
struct FixedFormat {
  static constexpr int automatic = -1;

  int int_bits = 6;
  int frac_bits = 18;
  /// More fraction bits for F and the bias, where rounding errors add up. Automatic is 4, as far
  /// as 32 bits allow; 0 is the paper's arithmetic.
  int guard_bits = automatic;
  /// The fraction bits of the stored inputs. Automatic is frac_bits.
  int input_frac_bits = automatic;
  /// With 0 the inputs lie in [0, 1]. Otherwise they are signed, with this many integer bits.
  int input_int_bits = 0;

#if __cplusplus < 201402L
  // Before C++14, members with defaults cannot be given in braces without these.
  FixedFormat() = default;
  constexpr explicit FixedFormat(int integer, int fraction, int guard, int input_fraction,
                                 int input_integer)
      : int_bits(integer),
        frac_bits(fraction),
        guard_bits(guard),
        input_frac_bits(input_fraction),
        input_int_bits(input_integer) {}
#endif

  /// For a compiler without designated initialisers.
  static constexpr FixedFormat of(int int_bits, int frac_bits, int input_frac_bits = automatic,
                                  int input_int_bits = 0) {
    return FixedFormat{int_bits, frac_bits, automatic, input_frac_bits, input_int_bits};
  }

  /// The same format, with numbers in place of `automatic`.
  constexpr FixedFormat resolved() const {
    return FixedFormat{int_bits, frac_bits,
                       guard_bits == automatic ? lesser(most_guard_bits(), 4) : guard_bits,
                       input_frac_bits == automatic ? frac_bits : input_frac_bits, input_int_bits};
  }

  constexpr int most_guard_bits() const { return lesser(32 - word_bits(), frac_bits); }

  /// Whether the word holds -1 and 1, and it, F and the inputs each fit 32 bits.
  constexpr bool valid() const {
    return int_bits >= 2 && frac_bits >= 1 && int_bits <= 32 - frac_bits &&
           resolved().guard_bits >= 0 && resolved().guard_bits <= most_guard_bits() &&
           resolved().input_frac_bits >= 0 && resolved().input_frac_bits <= 30 &&
           input_int_bits >= 0 && input_int_bits <= 32 - resolved().input_frac_bits;
  }

  constexpr int word_bits() const { return int_bits + frac_bits; }
  constexpr int f_frac_bits() const { return frac_bits + resolved().guard_bits; }
  constexpr int f_bits() const { return int_bits + f_frac_bits(); }
  /// Inputs in [0, 1] take one bit for 1 itself.
  constexpr int input_bits() const {
    return resolved().input_frac_bits + (input_int_bits == 0 ? 1 : input_int_bits);
  }

  /// The largest value of a signed word of `bits`.
  static constexpr int32_t largest(int bits) {
    return static_cast<int32_t>((uint32_t{1} << (bits - 1)) - 1);
  }
  constexpr int32_t least_input() const {
    return input_int_bits == 0 ? 0 : -largest(input_bits()) - 1;
  }
  constexpr int32_t most_input() const {
    return largest(input_bits()) + (input_int_bits == 0 ? 1 : 0);
  }

  /// The integer bits that it takes to hold `value`, which has `fraction` bits.
  static constexpr int int_bits_for(int64_t value, int fraction) {
    return (value < 0 ? ~value : value) >> fraction == 0 ? 1
                                                         : 1 + int_bits_for(value >> 1, fraction);
  }

  constexpr bool operator==(const FixedFormat& other) const {
    return int_bits == other.int_bits && frac_bits == other.frac_bits &&
           guard_bits == other.guard_bits && input_frac_bits == other.input_frac_bits &&
           input_int_bits == other.input_int_bits;
  }
};

namespace detail {

constexpr int64_t most_fixed = int64_t{1} << 62;
/// Scalers that differ in their last bit must agree on a half, so it begins a hair early.
constexpr double half = 0.5 - 1.0 / 1048576;

constexpr int carry_of(double rest) { return (rest >= half ? 1 : 0) - (rest < half - 1 ? 1 : 0); }

constexpr int64_t rounded(double value) {
  return !(value < static_cast<double>(most_fixed)) ? most_fixed
         : value < -static_cast<double>(most_fixed)
             ? -most_fixed
             : static_cast<int64_t>(value) +
                   carry_of(value - static_cast<double>(static_cast<int64_t>(value)));
}

}  // namespace detail

/// `value` with `fraction` bits, rounded to nearest and halves up; it saturates at +-2^62. Use it
/// on constants, and the device needs no floating point.
constexpr int64_t to_fixed(double value, int fraction) {
  return detail::rounded(value * static_cast<double>(int64_t{1} << fraction));
}

}  // namespace embedded
}  // namespace fitlet
