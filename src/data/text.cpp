#include "data/text.hpp"

#include <fast_float/fast_float.h>
#include <fmt/format.h>
#include <utf8proc.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <memory>

#include "fitlet/options.hpp"
#include "linalg/rows.hpp"

namespace fitlet::data {
namespace {

/// The text in lower case, with each run of digits as one 9 and each month's name as M.
/// Its first 40 bytes are enough to know a date or a number by.
std::string shape_of(std::string_view text) {
  text = text.substr(0, 40);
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

[[gnu::flatten]] const char* scan_number(const char* first, const char* last, char decimal,
                                         double& value) {
  if (first == last) return nullptr;
  // Signs are as good as random, so they are taken here, without a branch.
  const auto negative = static_cast<std::uint64_t>(*first == '-');
  first += negative | static_cast<std::uint64_t>(*first == '+');
  double size = -1.0;
  const fast_float::parse_options options(fast_float::chars_format::general, decimal);
  const char* const end = fast_float::from_chars_advanced(first, last, size, options).ptr;
  // As integers, every negative size and NaN is above the limit: that is no number, or a second
  // sign. A number that is out of a double's range has been rounded to 0 or to infinity.
  const auto bits = std::bit_cast<std::uint64_t>(size);
  value = std::bit_cast<double>(bits | negative << 63);
  return bits <= std::bit_cast<std::uint64_t>(linalg::largest_value) ? end : nullptr;
}

double to_number(std::string_view text, char decimal) {
  double value = 0.0;
  const char* const last = text.data() + text.size();
  // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage)
  return !text.empty() && scan_number(text.data(), last, decimal, value) == last ? value
                                                                                 : no_number;
}

bool is_grouped(std::string_view text, char separator) {
  text.remove_prefix(text.starts_with('-') || text.starts_with('+') ? 1 : 0);
  const auto digits = [&] { return std::min(text.find_first_not_of("0123456789"), text.size()); };
  if (digits() == 0 || digits() > 3 || text[0] == '0') return false;
  text.remove_prefix(digits());
  if (!text.starts_with(separator)) return false;
  for (; text.starts_with(separator); text.remove_prefix(3)) {
    text.remove_prefix(1);
    if (digits() != 3) return false;
  }
  return text.empty() ||
         (shape_of(text).size() == 2 && (text[0] == '.' || text[0] == ',') && is_digit(text[1]));
}

std::string bare_number(std::string_view text, char thousands) {
  std::string bare(without_single_quotes(text));
  if (thousands == 0) return bare;
  // Spreadsheets write the separator as a no-break space or a typographic apostrophe.
  std::string plain = bare;
  for (const auto& [sign, meant] : {std::pair{"\u00a0", " "}, {"\u202f", " "}, {"’", "'"}}) {
    for (std::size_t at = 0; (at = plain.find(sign, at)) != std::string::npos;) {
      plain.replace(at, std::string_view(sign).size(), meant);
    }
  }
  if (!is_grouped(plain, thousands)) return bare;
  std::erase(plain, thousands);
  return plain;
}

double number_in_any_style(std::string_view text) {
  text = without_single_quotes(text);
  const double number = to_number(text);
  const bool comma_at_edge = text.starts_with(',') || text.ends_with(',');
  return std::isnan(number) && !comma_at_edge ? to_number(text, ',') : number;
}

bool is_one_of(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(
      words, [&](std::string_view word) { return std::ranges::equal(text, word, {}, lower); });
}

bool is_missing(std::string_view text) {
  text = without_single_quotes(text);
  return text.size() <= 4 &&
         is_one_of(text, {"", "?", "na", "nan", "-nan", "n/a", "#n/a", "<na>", "null"});
}

bool is_date(std::string_view text) {
  const std::string shape = shape_of(text);
  const auto starts = {"9-9-9", "9/9/9",  "9 M 9", "9-M-9", "9. M 9",
                       "9M9",   "M 9, 9", "M 9 9", "9:9:9", "9.9.9 9"};
  return std::ranges::any_of(starts, [&](const char* start) { return shape.starts_with(start); }) ||
         (shape == "9.9.9" && !is_grouped(text, '.')) || shape == "9:9" ||
         (shape == "9-9" && text.find('-') == 4 && text.size() == 7);
}

bool is_period(std::string_view text) {
  const std::string shape = shape_of(text);
  return shape == "9q9" || shape == "9-q9" || is_date(text);
}

bool is_stamped_number(std::string_view text) {
  const std::size_t last_word = text.find_last_of(" \t>]=;,|") + 1;
  const std::string_view stamp = trimmed(text.substr(0, last_word));
  const std::string_view tail = text.substr(last_word);
  if (std::ranges::none_of(stamp, is_digit) || std::isnan(to_number(tail))) return false;
  if (stamp.ends_with('>') || stamp.ends_with(']') || stamp.ends_with(':')) return true;
  const std::string shape = shape_of(stamp);
  if (tail.find('.') != std::string_view::npos) return is_date(stamp) && shape != "9.9.9";
  // A stamp itself may end with a year, a time zone or the milliseconds after a comma.
  const bool year = tail.size() == 4 && shape.find('M') != std::string::npos;
  const bool zone = !is_digit(tail[0]) && tail.size() % 2 == 1 && tail[1] <= '1';
  return shape.find("9:9") != std::string::npos && !year && !zone && !shape.ends_with(":9,");
}

bool is_formatted_number(std::string_view text) {
  std::string shape = shape_of(text);
  // Such as (0,2] and [0, 2), the bands that R's and pandas' cut make.
  if ((text.starts_with('(') && text.ends_with(']')) ||
      (text.starts_with('[') && text.ends_with(')')))
    return false;
  for (const std::string_view sign :
       {"$", "€", "£", "¥", "%", "(", ")", "[", "]", "+", "−", "'", " ", "\u00a0", "\u202f"}) {
    for (std::size_t at = 0; (at = shape.find(sign, at)) != std::string::npos;) {
      shape.erase(at, sign.size());
    }
  }
  if (shape.starts_with('-')) shape.erase(0, 1);
  if (shape.ends_with('-')) shape.pop_back();
  return shape.starts_with('9') && shape.find_first_not_of("9.,") == std::string::npos &&
         !is_date(text);
}

std::string_view unit_of(std::string_view text) {
  const std::size_t end = text.find_first_not_of("0123456789.,+- ");
  if (end == text.npos || std::isnan(number_in_any_style(trimmed(text.substr(0, end))))) return {};
  return is_date(text) ? std::string_view() : text.substr(end);
}

bool is_target_name(std::string_view name) {
  return is_one_of(name, {"y", "label", "class", "target", "outcome", "response"});
}

bool is_identifier_name(std::string_view name) {
  std::string letters = lowered(name);
  std::erase_if(letters, [](char c) { return !is_letter(c) && (c & 0x80) == 0; });
  if (letters.starts_with("id") || letters.ends_with("id")) return true;
  // "Row" and "sample number" count rows, and "week number" may be a trend.
  for (const std::string_view count : {"number", "num", "no", "nr", "index", "names", "name"}) {
    if (letters.ends_with(count)) letters.erase(letters.size() - count.size());
  }
  return is_one_of(letters, {"", "n", "s", "sl", "sr", "serial", "row", "line", "record", "sample",
                             "case", "obs", "observation", "instance", "key", "unnamed"});
}

std::string composed(std::string_view text) { return normalised(text, 0); }

std::string lookalike_key(std::string_view text) {
  std::string key = normalised(text, UTF8PROC_COMPAT);
  for (const std::string_view stop : {".", "。"}) {
    if (key.ends_with(stop)) key.erase(key.size() - stop.size());
  }
  return key;
}

std::string name_key(std::string_view name) {
  // At the start of a file's header, the mark in "# of beds" cannot be told from NumPy's.
  return lowered(without_single_quotes(name.substr(name.starts_with("# ") ? 2 : 0)));
}

std::string_view truth_for(double number, std::span<const std::string> labels) {
  const auto is_truth = [](const std::string& label) {
    return is_one_of(label, {"false", "true"});
  };
  if ((number != 0 && number != 1) || !std::ranges::all_of(labels, is_truth)) return {};
  return number == 1 ? "True" : "False";
}

std::size_t place_of_label(std::string_view name, std::span<const std::string> labels) {
  auto label = std::ranges::find(labels, name);
  if (label == labels.end()) {
    label = std::ranges::find(labels, to_number(name),
                              [](const std::string& known) { return to_number(known); });
  }
  if (label == labels.end() && is_one_of(name, {"false", "true"}))
    label = std::ranges::find(labels, lowered(name), lowered);
  return static_cast<std::size_t>(label - labels.begin());
}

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
  const auto hint = [](std::string_view option, char mark) {
    return spelled(option, mark == '.' ? "point" : "comma");
  };
  double value = 0.0;
  const char* const last = std::to_address(text.end());
  if (!text.empty() && std::isnan(to_number(text)) &&
      fast_float::from_chars(&text[text[0] == '+' && text.size() > 1 ? 1 : 0], last, value).ptr ==
          last) {
    return fmt::format("{}, expected a finite number within +-{}", found, linalg::largest_value);
  }
  for (const char mark : {'.', ','}) {
    const bool fraction = !std::isnan(to_number(text, mark));
    const bool grouped = is_grouped(without_single_quotes(text), mark);
    if (fraction && grouped) {
      return fmt::format(
          "{}, which could have a decimal mark or a thousands separator\n"
          "  hint: choose with {} or {}",
          found, hint("decimal", mark), hint("thousands", mark));
    }
    if (grouped) {
      return fmt::format("{}, expected a plain number\n  hint: to read such numbers, use {}", found,
                         hint("thousands", mark));
    }
    if (fraction) {
      return fmt::format(
          "{}, expected a number with the same decimal mark as the others\n"
          "  hint: write them alike; if this mark is the right one, use {}",
          found, hint("decimal", mark));
    }
  }
  for (const auto& [separator, name] : {std::pair{' ', "space"}, {'\'', "apostrophe"}}) {
    if (bare_number(text, separator) == bare_number(text, 0)) continue;
    return fmt::format("{}, expected a plain number\n  hint: to read such numbers, use {}", found,
                       spelled("thousands", name));
  }
  if (is_formatted_number(text)) {
    return found +
           ", expected a plain number\n"
           "  hint: write it like -1234.5, without separators, brackets or units";
  }
  return found + ", expected a number";
}

}  // namespace fitlet::data
