#pragma once

#include <cstdint>

namespace fitlet::embedded {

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

  /// The same format, with numbers in place of `automatic`.
  [[nodiscard]] constexpr FixedFormat resolved() const {
    FixedFormat format = *this;
    if (guard_bits == automatic) format.guard_bits = most_guard_bits() < 4 ? most_guard_bits() : 4;
    if (input_frac_bits == automatic) format.input_frac_bits = frac_bits;
    return format;
  }

  [[nodiscard]] constexpr int most_guard_bits() const {
    return 32 - word_bits() < frac_bits ? 32 - word_bits() : frac_bits;
  }

  /// Whether the word holds -1 and 1, and it, F and the inputs each fit 32 bits.
  [[nodiscard]] constexpr bool valid() const {
    if (int_bits < 2 || frac_bits < 1 || int_bits > 32 - frac_bits) return false;
    const FixedFormat format = resolved();
    return format.guard_bits >= 0 && format.guard_bits <= most_guard_bits() &&
           format.input_frac_bits >= 0 && format.input_frac_bits <= 30 && input_int_bits >= 0 &&
           input_int_bits <= 32 - format.input_frac_bits;
  }

  [[nodiscard]] constexpr int word_bits() const { return int_bits + frac_bits; }
  [[nodiscard]] constexpr int f_frac_bits() const { return frac_bits + resolved().guard_bits; }
  [[nodiscard]] constexpr int f_bits() const { return int_bits + f_frac_bits(); }
  /// Inputs in [0, 1] take one bit for 1 itself.
  [[nodiscard]] constexpr int input_bits() const {
    return resolved().input_frac_bits + (input_int_bits == 0 ? 1 : input_int_bits);
  }

  /// The largest value of a signed word of `bits`.
  [[nodiscard]] static constexpr std::int32_t largest(int bits) {
    return static_cast<std::int32_t>((std::uint32_t{1} << (bits - 1)) - 1);
  }
  [[nodiscard]] constexpr std::int32_t least_input() const {
    return input_int_bits == 0 ? 0 : -largest(input_bits()) - 1;
  }
  [[nodiscard]] constexpr std::int32_t most_input() const {
    return largest(input_bits()) + (input_int_bits == 0 ? 1 : 0);
  }

  /// The integer bits that it takes to hold `value`, which has `fraction` bits.
  [[nodiscard]] static constexpr int int_bits_for(std::int64_t value, int fraction) {
    int bits = 1;
    for (value = (value < 0 ? ~value : value) >> fraction; value != 0; value >>= 1) ++bits;
    return bits;
  }

  bool operator==(const FixedFormat&) const = default;
};

/// `value` with `fraction` bits, rounded to nearest and halves up; it saturates at +-2^62. Use it
/// on constants, and the device needs no floating point.
[[nodiscard]] constexpr std::int64_t to_fixed(double value, int fraction) {
  constexpr std::int64_t most = std::int64_t{1} << 62;
  const double scaled = value * static_cast<double>(std::int64_t{1} << fraction);
  if (!(scaled < static_cast<double>(most))) return most;
  if (scaled < -static_cast<double>(most)) return -most;
  const auto whole = static_cast<std::int64_t>(scaled);
  const double rest = scaled - static_cast<double>(whole);
  // Scalers that differ in their last bit must agree on a half, so it begins a hair early.
  constexpr double half = 0.5 - 0x1p-20;
  return whole + (rest >= half ? 1 : 0) - (rest < half - 1 ? 1 : 0);
}

}  // namespace fitlet::embedded
