#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>

// Reads the usual forms of a number whose length is known, eight digits at a time and with no
// branch that depends on a digit. to_number() takes every form, with the same result.
namespace fitlet::data {
namespace quick {

static_assert(std::endian::native == std::endian::little);

constexpr std::uint64_t each_byte(std::uint64_t byte) { return byte * 0x0101010101010101; }

/// The `count` bytes at `text`, up to 8, less '0' and after zeros: the last is in the top byte.
inline std::uint64_t load_digits(const char* text, std::size_t count) {
  std::uint64_t word = 0;
  std::memcpy(&word, text, sizeof(word));
  return (word ^ each_byte('0')) << (32 - 4 * count) << (32 - 4 * count);
}

/// Has the top bit of the first byte that is above 9, and of none before it.
constexpr std::uint64_t non_digits(std::uint64_t word) {
  return ((word + each_byte(0x76)) | word) & each_byte(0x80);
}

/// Joins neighbours: digits to pairs, pairs to fours, fours to the whole.
constexpr std::uint64_t value_of(std::uint64_t digits) {
  const std::uint64_t pairs = (digits * (10 << 8 | 1) >> 8) & 0x00ff00ff00ff00ff;
  const std::uint64_t fours = (pairs * (100 << 16 | 1) >> 16) & 0x0000ffff0000ffff;
  return fours * (std::uint64_t{10000} << 32 | 1) >> 32;
}

template <class T, std::size_t count>
inline constexpr std::array<T, count> powers_of_ten = [] {
  std::array<T, count> powers{1};
  for (std::size_t k = 1; k < count; ++k) powers[k] = powers[k - 1] * 10;
  return powers;
}();

/// 10^-k is at least factor * 2^exponent, and less than (factor + 1) * 2^exponent.
struct Reciprocal {
  std::uint64_t factor;
  int exponent;
};
inline constexpr std::array<Reciprocal, 28> reciprocals = [] {
  std::array<Reciprocal, 28> table{};
  std::uint64_t five_to_k = 1;
  for (int k = 0; k < 28; ++k, five_to_k *= 5) {
    const int shift = 127 - std::countl_zero(five_to_k - 1);
    table[k] = {static_cast<std::uint64_t>((__uint128_t{1} << shift) / five_to_k), -shift - k};
  }
  return table;
}();

/// mantissa / 10^k, unless that lies too near the middle between two doubles to tell which.
inline bool divide(std::uint64_t mantissa, std::size_t k, double& value) {
  if (mantissa == 0) {
    value = 0.0;
    return true;
  }
  const int lead = std::countl_zero(mantissa);
  auto product =
      static_cast<std::uint64_t>(__uint128_t{mantissa << lead} * reciprocals[k].factor >> 64);
  const int low = product >> 63 == 0 ? 1 : 0;
  product <<= low;
  // The true product is less than 4 above this one, and its last 11 bits are rounded away.
  if ((product & 0x7ff) - 0x3fc <= 4) return false;
  const int exponent = reciprocals[k].exponent + 64 + 11 - lead - low + 1074;
  value = std::bit_cast<double>((static_cast<std::uint64_t>(exponent) << 52) +
                                (((product >> 10) + 1) >> 1));
  return true;
}

/// Up to 8 characters.
inline bool read_short(const char* text, std::size_t size, char decimal, double& value) {
  std::uint64_t digits = load_digits(text, size);
  const std::uint64_t odd = non_digits(digits);
  if (odd == 0) {
    value = static_cast<double>(static_cast<std::int64_t>(value_of(digits)));
    return true;
  }
  const auto fraction = static_cast<std::size_t>(7 - std::countr_zero(odd) / 8);
  const std::uint64_t whole = (odd >> 7) - 1;
  digits = (digits & whole) << 8 | (digits & ~whole << 8);
  // Both operands are exact, so the quotient is rounded once.
  value = static_cast<double>(static_cast<std::int64_t>(value_of(digits))) /
          powers_of_ten<double, 8>[fraction];
  return (odd & (odd - 1)) == 0 && text[size - 1 - fraction] == decimal && size > 1;
}

/// Up to 7 digits, the decimal mark, up to 24 digits, and maybe an exponent such as e-05.
inline bool read_long(const char* text, std::size_t size, char decimal, double& value) {
  const auto& powers = powers_of_ten<std::uint64_t, 20>;
  std::size_t exponent = 0;
  std::uint64_t odd = 0;
  if (const char* const tail = text + size - 4; (tail[0] | ' ') == 'e') {
    const std::uint64_t digits = load_digits(tail + 2, 2);
    odd = non_digits(digits) | static_cast<std::uint64_t>((tail[1] != '-') & (tail[1] != '+'));
    exponent = value_of(digits) * static_cast<std::size_t>(',' - tail[1]);
    size -= 4;
  }
  const auto whole =
      static_cast<std::size_t>(std::countr_zero(non_digits(load_digits(text, 8))) / 8);
  const std::size_t fraction = size - whole - 1;
  if (text[whole] != decimal || fraction > 24) return false;

  const std::size_t first = std::min<std::size_t>(fraction, 8);
  const std::size_t second = std::min<std::size_t>(fraction - first, 8);
  const std::size_t third = fraction - first - second;
  const char* const after = text + whole + 1;
  const std::array<std::uint64_t, 3> parts = {
      load_digits(after, first), load_digits(after + 8, second), load_digits(after + 16, third)};
  odd |= non_digits(parts[0]) | non_digits(parts[1]) | non_digits(parts[2]);
  const std::uint64_t top = value_of(load_digits(text, whole)) * powers[first] + value_of(parts[0]);
  const std::uint64_t mantissa =
      (top * powers[second] + value_of(parts[1])) * powers[third] + value_of(parts[2]);
  const std::size_t k = fraction - exponent;
  return odd == 0 && top < powers[19 - second - third] && k < reciprocals.size() &&
         divide(mantissa, k, value);
}

}  // namespace quick

/// quick_number() may read this many bytes from the start of its text.
inline constexpr std::size_t quick_number_reach = 40;

/// Returns false if the text is no number, or one of a rarer form.
inline bool quick_number(const char* text, std::size_t size, char decimal, double& value) {
  const auto negative = static_cast<std::size_t>(*text == '-');
  text += negative;
  size -= negative;
  const bool read = size - 1 < 8 ? quick::read_short(text, size, decimal, value)
                                 : size - 1 < 36 && quick::read_long(text, size, decimal, value);
  value =
      std::bit_cast<double>(std::bit_cast<std::uint64_t>(value) | std::uint64_t{negative} << 63);
  return read;
}

}  // namespace fitlet::data
