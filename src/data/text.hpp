#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string>
#include <string_view>

#include "fitlet/text.hpp"

// What the text of a cell means.
namespace fitlet::data {

inline constexpr double no_number = std::numeric_limits<double>::quiet_NaN();

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }

/// scan_number() for any number of digits and any exponent; `first` is past the sign.
const char* scan_long_number(const char* first, const char* last, char decimal, double& value);

/// Reads a decimal number, correctly rounded, from the start of [first, last). Returns its end, or
/// null if there is none or it is beyond what the learners take.
inline const char* scan_number(const char* first, const char* last, char decimal, double& value) {
  static constexpr std::array<double, 16> powers = {1e0, 1e1, 1e2,  1e3,  1e4,  1e5,  1e6,  1e7,
                                                    1e8, 1e9, 1e10, 1e11, 1e12, 1e13, 1e14, 1e15};
  static constexpr std::array<double, 2> signs = {1.0, -1.0};
  if (first == last) return nullptr;
  // Signs are as good as random, so they are taken without a branch.
  const auto negative = static_cast<std::size_t>(*first == '-');
  first += negative | static_cast<std::size_t>(*first == '+');
  const char* next = first;
  std::uint64_t mantissa = 0;
  const auto take_digits = [&] {
    const char* const start = next;
    for (; next != last && is_digit(*next); ++next) {
      mantissa = mantissa * 10 + static_cast<std::uint64_t>(*next - '0');
    }
    return static_cast<std::size_t>(next - start);
  };
  const std::size_t whole = take_digits();
  std::size_t fraction = 0;
  if (next != last && *next == decimal) {
    ++next;
    fraction = take_digits();
  }
  if (whole + fraction == 0) return nullptr;
  if (whole + fraction >= powers.size() || (next != last && (*next | ' ') == 'e')) {
    next = scan_long_number(first, last, decimal, value);
  } else {
    // Both operands are exact, so the quotient is rounded once.
    value = static_cast<double>(static_cast<std::int64_t>(mantissa)) / powers[fraction];
  }
  value *= signs[negative];
  return next;
}

/// Empty, NA, N/A, #N/A, NaN, null or ?, in any letter case.
[[nodiscard]] bool is_missing(std::string_view text);
/// A date or a time of day.
[[nodiscard]] bool is_date(std::string_view text);
/// A number as people dress it: 1,234.5 or $12 or 7% or (3.5).
[[nodiscard]] bool is_dressed_number(std::string_view text);
/// A name that targets often have, such as "label".
[[nodiscard]] bool is_target_name(std::string_view name);

[[nodiscard]] constexpr std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}
/// With UTF-8 letters and their accents joined, as in Unicode's NFC.
[[nodiscard]] std::string composed(std::string_view text);

/// Such as `is "1..2", expected a number`, with a hint where the cause is known.
[[nodiscard]] std::string not_a_number(std::string_view text);

}  // namespace fitlet::data
