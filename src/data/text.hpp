#pragma once

#include <cstddef>
#include <initializer_list>
#include <limits>
#include <string>
#include <string_view>

#include "fitlet/text.hpp"

// What the text of a cell means.
namespace fitlet::data {

inline constexpr double no_number = std::numeric_limits<double>::quiet_NaN();

/// Ends the text of a group's key that came as a whole number, and so matches any spelling of it.
inline constexpr std::string_view value_mark = "e+0";
/// ASCII's unit separator, in the text of a key that has several parts.
inline constexpr char between_key_parts = '\x1f';

constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr bool is_letter(char c) { return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z'); }
constexpr char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c | ' ') : c; }
constexpr bool is_blank(char c) { return c == ' ' || c == '\t'; }

[[nodiscard]] constexpr std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}
[[nodiscard]] constexpr std::string_view without_single_quotes(std::string_view text) {
  const bool quoted = text.size() > 1 && text.front() == '\'' && text.back() == '\'';
  return quoted ? text.substr(1, text.size() - 2) : text;
}

/// How a table writes its numbers.
struct NumberStyle {
  /// Stands for a decimal mark that is not known yet. No cell holds this byte, so only whole
  /// numbers are read.
  static constexpr char unknown = '\r';

  char decimal = '.';
  /// 0 if digits are not grouped.
  char thousands = 0;
};

/// Reads a decimal number, correctly rounded, from the start of [first, last). Returns its end, or
/// null if there is none or it is beyond what the learners take.
const char* scan_number(const char* first, const char* last, char decimal, double& value);
/// Whether `separator` may part the thousands of this number, as in 1,234 or -12,345,678.9.
[[nodiscard]] bool is_grouped(std::string_view text, char separator);
/// The text without single quotes and thousands separators.
[[nodiscard]] std::string bare_number(std::string_view text, char thousands);
/// The value of a text whose table is not known: in single quotes or not, with either decimal mark.
[[nodiscard]] double number_in_any_style(std::string_view text);

/// Whether `text`, in any letter case, is one of `words`, which are ASCII and in lower case.
[[nodiscard]] bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words);
/// Empty, NA, N/A, #N/A, NaN, null or ?, in any letter case.
[[nodiscard]] bool is_missing(std::string_view text);
/// A date or a time of day.
[[nodiscard]] bool is_date(std::string_view text);
/// A date, or a quarter such as 1959Q1. Quarters date a table's rows, but may also be categories.
[[nodiscard]] bool is_period(std::string_view text);
/// A time stamp and then a reading, as a serial monitor writes them: 09:15:00 -> 16.4.
[[nodiscard]] bool is_stamped_number(std::string_view text);
/// A number with separators, a currency, a per cent sign or brackets: 1,234.5, $12, 7% or (3.5).
[[nodiscard]] bool is_formatted_number(std::string_view text);
/// What follows the number that a text such as "4.4 min" starts with; empty for other texts.
[[nodiscard]] std::string_view unit_of(std::string_view text);
/// A name that targets often have, such as "label".
[[nodiscard]] bool is_target_name(std::string_view name);
/// A name that row numbers often have, such as "PassengerId", "No." or "#".
[[nodiscard]] bool is_identifier_name(std::string_view name);

/// With UTF-8 letters and their accents joined, as in Unicode's NFC.
[[nodiscard]] std::string composed(std::string_view text);
/// What two texts share if they differ only in full-width letters or a final full stop.
[[nodiscard]] std::string lookalike_key(std::string_view text);
/// What two names of the same column share.
[[nodiscard]] std::string name_key(std::string_view name);
/// The class that 0 or 1 means where all `labels` are False or True; otherwise empty.
[[nodiscard]] std::string_view truth_for(double number, std::span<const std::string> labels);
/// The place of a class among `labels`, or their count. A number or a truth may be spelled another
/// way.
[[nodiscard]] std::size_t place_of_label(std::string_view name,
                                         std::span<const std::string> labels);

/// Such as `is "1..2", expected a number`, with a hint where the cause is known.
[[nodiscard]] std::string not_a_number(std::string_view text);

}  // namespace fitlet::data
