#include "export/onnx/categories.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <utf8proc.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <set>

#include "data/marks.hpp"
#include "data/text.hpp"
#include "data/vocabulary.hpp"
#include "fitlet/error.hpp"

namespace fitlet::exporting::onnx {
namespace {

/// Removes the first character of a text, and returns it.
utf8proc_int32_t take_character(std::string_view& text) {
  utf8proc_int32_t character = 0;
  text.remove_prefix(utf8proc_iterate(reinterpret_cast<const utf8proc_uint8_t*>(text.data()),
                                      std::ssize(text), &character));
  return character;
}

std::string as_utf8(utf8proc_int32_t character) {
  std::array<utf8proc_uint8_t, 4> bytes{};
  return {bytes.begin(), bytes.begin() + utf8proc_encode_char(character, bytes.data())};
}

/// A regular expression that stands for the text itself.
std::string escaped(std::string_view text) {
  std::string pattern;
  while (!text.empty()) {
    const char first = text.front();
    const utf8proc_int32_t character = take_character(text);
    pattern += data::is_letter(first) || data::is_digit(first)
                   ? std::string(1, first)
                   : fmt::format("\\x{{{:x}}}", character);
  }
  return pattern;
}

/// For a short text, the patterns of the other spellings that the host reads as it.
using OtherSpellings = std::map<std::string, std::set<std::string>, std::less<>>;

/// RE2 knows nothing of Unicode's forms, and folds case only from one character to one. This lists
/// the rest: accents apart from their letters, twins such as the ohm sign, ligatures, the sharp s.
OtherSpellings other_spellings(bool any_case) {
  constexpr utf8proc_int32_t last_with_other_forms = 0x2fa1d;
  OtherSpellings spellings;
  const auto add = [&](const std::string& text) {
    const std::string key = any_case ? data::lowered(text) : data::composed(text);
    if (key != text) spellings[key].insert(escaped(text));
  };
  for (utf8proc_int32_t character = 0x80; character <= last_with_other_forms; ++character) {
    // No character has more parts.
    std::array<utf8proc_int32_t, 4> parts{};
    const auto split = [&](utf8proc_option_t how) {
      return utf8proc_decompose_char(character, parts.data(), std::ssize(parts), how, nullptr);
    };
    const bool folds_to_several = split(UTF8PROC_CASEFOLD) > 1;
    // RE2 takes such a capital for its small letter, which has its own turn.
    if (any_case && !folds_to_several && parts[0] != character) continue;
    const auto count = split(UTF8PROC_DECOMPOSE);
    if (parts[0] == character && !folds_to_several) continue;
    add(as_utf8(character));
    std::string apart;
    for (const auto part : std::span(parts).first(count)) apart += as_utf8(part);
    add(apart);
    if (count != 3) continue;
    // A Vietnamese keyboard joins only one of two accents to the letter.
    for (const int joined : {1, 2})
      add(data::composed(as_utf8(parts[0]) + as_utf8(parts[joined])) + as_utf8(parts[3 - joined]));
  }
  return spellings;
}

/// Matches a text in each spelling of its pieces. A piece has up to `longest` bytes, and no key of
/// `spellings` has more than the default.
std::string pattern_of(std::string_view text, const OtherSpellings& spellings,
                       std::size_t longest = 12) {
  std::string pattern;
  while (!text.empty()) {
    std::string_view rest = text;
    take_character(rest);
    const std::size_t one_character = text.size() - rest.size();
    std::string_view piece = text.substr(0, std::max(longest, one_character));
    while (piece.size() > one_character && !spellings.contains(piece)) piece.remove_suffix(1);
    const std::string own = piece.size() == one_character
                                ? escaped(piece)
                                : pattern_of(piece, spellings, piece.size() - 1);
    const auto others = spellings.find(piece);
    pattern += others == spellings.end()
                   ? own
                   : fmt::format("(?:{}|{})", own, fmt::join(others->second, "|"));
    text.remove_prefix(piece.size());
  }
  return pattern;
}

/// One for each category, or an empty text for one that has since become a mark of a gap.
Texts category_patterns(const Schema& schema, std::size_t column, bool any_case) {
  static const std::array spellings{other_spellings(false), other_spellings(true)};
  const data::MissingMarks marks(schema.missing);
  const std::vector<std::string>& categories = schema.columns[column].categories;
  const bool all_numbers = std::ranges::none_of(categories, [](const std::string& category) {
    return std::isnan(data::number_in_any_style(category));
  });
  std::set<std::string> keys;
  Texts patterns;
  for (const std::string& category : categories) {
    require_utf8(category);
    const double number = data::number_in_any_style(category);
    const auto bare =
        std::isnan(number) ? std::string_view(category) : data::without_single_quotes(category);
    const std::string key = any_case ? data::lowered(bare) : data::composed(bare);
    if (!keys.emplace(data::trimmed(key)).second) {
      throw InvalidInput(fmt::format(
          "{} has two categories that are both read as {}\n  hint: train again on all the rows",
          data::column_title(column, schema.columns[column].name), data::quote(key)));
    }
    std::string pattern = pattern_of(key, spellings[any_case ? 1 : 0]);
    // Among numbers, the host goes by value: 007 and 7.0 are 7.
    if (all_numbers && number == std::floor(number) &&
        std::fabs(number) < data::exact_integer_limit)
      pattern += fmt::format(R"(|{}0*{:.0f}(?:\.0*)?)", number < 0 ? "-" : "", std::fabs(number));
    if (!std::isnan(number)) pattern += fmt::format("|'(?:{})'", pattern);
    // Pieces may overlap, as a sharp s does with an s before it, so its own spelling is listed too.
    const auto is_ascii = [](char c) { return (c & 0x80) == 0; };
    if (key != category && !std::ranges::all_of(category, is_ascii))
      pattern += '|' + escaped(category);
    patterns.push_back(marks.match({category, number}) ? "" : pattern);
  }
  return patterns;
}

}  // namespace

std::optional<std::vector<double>> numeric_categories(const Column& column, Type type) {
  const bool single = type == Type::float32;
  // From here on, a whole number's neighbours would pass for it.
  const double limit = single ? 0x1p24 : data::exact_integer_limit;
  std::vector<double> numbers;
  for (const std::string& category : column.categories) {
    const double number = data::number_in_any_style(category);
    if (!(std::fabs(number) < limit)) return std::nullopt;
    numbers.push_back(single ? static_cast<float>(number) : number);
  }
  if (std::set(numbers.begin(), numbers.end()).size() < numbers.size()) return std::nullopt;
  return numbers;
}

// A table of texts could not ignore case, and StringNormalizer needs a locale that many servers
// lack. So regular expressions find each bit of the code: they list the categories that have it.
Value category_codes(const Value& texts, const Schema& schema, std::size_t column) {
  // RE2 compiles about twice this within its default limit on memory.
  constexpr std::size_t longest_pattern = 250'000;
  // A list that passes this many bytes goes on in another expression. With several times more,
  // RE2's automaton runs out of memory, and logs that for each row. With fewer, a row takes more
  // matches.
  constexpr std::size_t full_list = 10'000;
  const bool any_case = data::ignores_case(schema.columns[column].categories, schema.letter_case);
  const Texts patterns = category_patterns(schema, column, any_case);
  Values terms;
  for (std::size_t bit = 1; bit <= patterns.size(); bit *= 2) {
    // Each begins with a choice that nothing matches.
    constexpr const char* empty_list = "[^\\s\\S]";
    Texts lists{empty_list};
    for (std::size_t code = 1; code <= patterns.size(); ++code) {
      if ((code & bit) == 0 || patterns[code - 1].empty()) continue;
      if (lists.back().size() > full_list) lists.emplace_back(empty_list);
      lists.back() += '|' + patterns[code - 1];
    }
    for (const std::string& list : lists) {
      if (list.size() > longest_pattern) {
        throw InvalidInput(data::column_title(column, schema.columns[column].name) +
                           " has a category that is too long for ONNX\n"
                           "  hint: leave the column out, or give its values short names");
      }
      const std::string pattern = fmt::format("[ \\t]*(?{}:{})[ \\t]*", any_case ? "i" : "", list);
      const Value is_listed = op("RegexFullMatch", {texts}, {{"pattern", pattern}});
      terms.push_back(cast(is_listed, texts.graph->real_type) * static_cast<double>(bit));
    }
  }
  return op("Sum", terms);
}

}  // namespace fitlet::exporting::onnx
