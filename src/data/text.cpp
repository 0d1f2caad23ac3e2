#include "data/text.hpp"

#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <memory>

#include "linalg/rows.hpp"

namespace fitlet::data {
namespace {

constexpr char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c | ' ') : c; }

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [&](std::string_view word) { return std::ranges::equal(text, word, {}, lower); });
}

/// The text in lower case, with each run of digits as one 9 and each month's name as M.
std::string shape_of(std::string_view text) {
  std::string shape;
  for (std::size_t i = 0; i < text.size();) {
    if (is_digit(text[i])) {
      while (i < text.size() && is_digit(text[i])) ++i;
      shape += '9';
    } else if (is_one_of(text.substr(i, 3), {"jan", "feb", "mar", "apr", "may", "jun", "jul", "aug",
                                             "sep", "oct", "nov", "dec"})) {
      while (i < text.size() && is_letter(text[i])) ++i;
      shape += 'M';
    } else {
      shape += lower(text[i++]);
    }
  }
  return shape;
}

/// Text that is not UTF-8 stays as it is.
std::string normalised(std::string_view text, int options) {
  if (std::ranges::all_of(text, [](char c) { return static_cast<unsigned char>(c) < 0x80; }))
    return std::string(text);
  utf8proc_uint8_t* bytes = nullptr;
  const auto size =
      utf8proc_map(reinterpret_cast<const utf8proc_uint8_t*>(text.data()), std::ssize(text), &bytes,
                   static_cast<utf8proc_option_t>(UTF8PROC_STABLE | UTF8PROC_COMPOSE | options));
  const std::unique_ptr<utf8proc_uint8_t, void (*)(void*)> owner(bytes, std::free);
  return size < 0 ? std::string(text) : std::string(bytes, bytes + size);
}

}  // namespace

const char* scan_long_number(const char* first, const char* last, char decimal, double& value) {
  if (decimal != '.') {
    std::string copy(first, std::find_if_not(first, last, [&](char c) {
                       return is_digit(c) || c == decimal || lower(c) == 'e' || c == '+' ||
                              c == '-';
                     }));
    std::ranges::replace(copy, decimal, '.');
    const char* const end = scan_long_number(copy.data(), copy.data() + copy.size(), '.', value);
    return end == nullptr ? nullptr : first + (end - copy.data());
  }
  const auto [end, error] = std::from_chars(first, last, value);
  if (error == std::errc::result_out_of_range && std::find(first, end, '-') != end) {
    value = 0.0;  // Too small for a double.
    return end;
  }
  return error == std::errc() && value <= linalg::largest_value ? end : nullptr;
}

double to_number(std::string_view text, char decimal) {
  double value = 0.0;
  const char* const last = text.data() + text.size();
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage)
  return !text.empty() && scan_number(text.data(), last, decimal, value) == last ? value
                                                                                 : no_number;
}

bool is_missing(std::string_view text) {
  return text.size() <= 4 &&
         is_one_of(text, {"", "?", "na", "nan", "-nan", "n/a", "#n/a", "<na>", "null"});
}

bool is_date(std::string_view text) {
  const std::string shape = shape_of(text.substr(0, 40));
  const auto starts = {"9-9-9", "9/9/9",  "9 M 9", "9-M-9", "9. M 9",
                       "9M9",   "M 9, 9", "M 9 9", "9:9:9", "9.9.9 9:9"};
  return std::ranges::any_of(starts, [&](const char* start) { return shape.starts_with(start); }) ||
         shape == "9.9.9" || shape == "9:9" ||
         (shape == "9-9" && text.find('-') == 4 && text.size() == 7);
}

bool is_dressed_number(std::string_view text) {
  std::string shape = shape_of(text.substr(0, 40));
  for (const std::string_view dress :
       {"$", "€", "£", "¥", "%", "(", ")", "+", "−", "'", " ", "\u00a0", "\u202f"}) {
    for (std::size_t at = 0; (at = shape.find(dress, at)) != std::string::npos;) {
      shape.erase(at, dress.size());
    }
  }
  if (shape.starts_with('-')) shape.erase(0, 1);
  if (shape.ends_with('-')) shape.pop_back();
  return shape.starts_with('9') && shape.find_first_not_of("9.,") == std::string::npos &&
         !is_date(text);
}

bool is_target_name(std::string_view name) {
  return is_one_of(name, {"y", "label", "class", "target", "outcome", "response"});
}

std::string composed(std::string_view text) { return normalised(text, 0); }

std::string lowered(std::string_view text) {
  std::string result = normalised(text, UTF8PROC_CASEFOLD);
  std::ranges::transform(result, result.begin(), lower);
  return result;
}

std::string quote(std::string_view text) {
  constexpr std::size_t most = 40;
  std::string result = "\"";
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool inside_character = (byte & 0xc0U) == 0x80;
    if (result.size() > (inside_character ? most + 3 : most)) return result + "...\"";
    result += byte < ' ' || byte == 0x7f ? fmt::format("\\x{:02x}", byte) : std::string(1, c);
  }
  return result + '"';
}

std::string quote_some(std::span<const std::string> texts) {
  constexpr std::size_t most = 12;
  std::string list;
  for (const std::string& text : texts.first(std::min(most, texts.size()))) {
    list += (list.empty() ? "" : ", ") + quote(text);
  }
  return texts.size() > most ? fmt::format("{} and {} more", list, texts.size() - most) : list;
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : noun.ends_with('s') ? "es" : "s");
}

std::string column_title(std::size_t index, std::string_view name) {
  return name.empty() ? fmt::format("column {}", index + 1)
                      : fmt::format("column {} ({})", index + 1, quote(name));
}

std::string not_a_number(std::string_view text) {
  const std::string found = "is " + quote(text);
  const std::string_view digits = text.substr(text.starts_with('-') || text.starts_with('+'));
  double value = 0.0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (end == digits.data() + digits.size() && error != std::errc::invalid_argument &&
      !(value <= linalg::largest_value && error == std::errc())) {
    return fmt::format("{}, expected a finite number within +-{}", found, linalg::largest_value);
  }
  for (const char decimal : {'.', ','}) {
    if (!std::isnan(to_number(text, decimal))) {
      return fmt::format(
          "{}, expected a number with the same decimal mark as the others\n"
          "  hint: remove thousands separators, or set the mark with --decimal '{}'",
          found, decimal);
    }
  }
  if (is_dressed_number(text)) {
    return found +
           ", expected a plain number\n"
           "  hint: write it like -1234.5, without thousands separators, brackets or units";
  }
  return found + ", expected a number";
}

}  // namespace fitlet::data
