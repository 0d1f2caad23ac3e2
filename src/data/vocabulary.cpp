#include "data/vocabulary.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "data/text.hpp"

namespace fitlet::data {

std::string spelling_of(std::string_view text, double number) {
  return text.empty() && !std::isnan(number) ? fmt::format("{}", number) : std::string(text);
}

double as_written(float value) {
  return value == std::floor(value) && std::isfinite(value) ? static_cast<double>(value)
                                                            : to_number(fmt::to_string(value));
}

std::string without_zeros(std::string_view text) {
  while (text.size() > 1 && text[0] == '0' && is_digit(text[1])) text.remove_prefix(1);
  if (text.find_first_of(".,") != text.npos && text.find_first_of("eE") == text.npos) {
    while (text.ends_with('0')) text.remove_suffix(1);
    if (!is_digit(text.back())) text.remove_suffix(1);
  }
  return std::string(text);
}

bool ignores_case(std::span<const std::string> spellings, LetterCase letter_case) {
  const auto is_word = [](const std::string& text) {
    const auto starts_character = [](char c) { return (c & 0xc0) != 0x80; };
    return std::ranges::count_if(composed(text), starts_character) > 2;
  };
  return letter_case == LetterCase::by_column ? std::ranges::any_of(spellings, is_word)
                                              : letter_case == LetterCase::ignore;
}

std::string exact_key(std::string_view text, double number) {
  std::string digits(text.substr(0, text.find_first_of("eE")));
  std::erase_if(digits, [](char c) { return !is_digit(c); });
  digits.erase(digits.find_last_not_of('0') + 1).erase(0, digits.find_first_not_of('0'));
  // Adding 0 turns -0 into 0.
  return fmt::format("{} {}", number + 0.0, digits);
}

Vocabulary::Vocabulary(std::span<const std::string> spellings, LetterCase letter_case,
                       std::span<const std::string> to_come)
    : ignores_case_(data::ignores_case(spellings, letter_case)),
      keeps_zeros_(letter_case == LetterCase::keep) {
  // The file that is read may have another decimal mark than the one that gave the spellings.
  const auto is_number = [](const std::string& text) {
    return !std::isnan(number_in_any_style(text));
  };
  all_numbers_ =
      std::ranges::all_of(spellings, is_number) && std::ranges::all_of(to_come, is_number);
  for (const std::string& spelling : spellings) add(spelling, number_in_any_style(spelling));
}

std::size_t Vocabulary::find_number(double number) const {
  auto found = by_number_.find(number);
  if (found == by_number_.end() && all_numbers_ && std::fabs(number) < 0x1p24) {
    const auto rounded = static_cast<float>(number);
    const double written = as_written(rounded);
    if (number == written) found = by_number_.find(static_cast<double>(rounded));
    if (number == static_cast<double>(rounded)) found = by_number_.find(written);
  }
  return found == by_number_.end() ? absent : found->second;
}

std::size_t Vocabulary::find(std::string_view text, double number) const {
  const auto place_in = [](const auto& places, const auto& key) {
    const auto found = places.find(key);
    return found == places.end() ? absent : found->second;
  };
  if (text.empty()) return find_number(number);
  if (const std::size_t place = place_in(by_text_, text); place != absent) return place;
  // A program may print a known label with more digits. Past 2^53 they make it another label.
  if (!(all_numbers_ && std::fabs(number) < exact_integer_limit))
    return place_in(by_key_, key_of(text, number));
  const std::size_t place = find_number(number);
  const bool is_other_code = keeps_zeros_ && place != absent && number != std::floor(number) &&
                             without_zeros(text) == without_zeros(spellings_[place]);
  return is_other_code ? absent : place;
}

std::string Vocabulary::key_of(std::string_view text, double number) const {
  if (!std::isnan(number) && all_numbers_) return exact_key(text, number);
  if (!std::isnan(number)) text = without_single_quotes(text);
  return ignores_case_ ? lowered(text) : composed(text);
}

std::size_t Vocabulary::add(std::string_view text, double number) {
  const std::size_t place = size();
  const std::string& spelling = spellings_.emplace_back(spelling_of(text, number));
  numbers_.push_back(number);
  all_numbers_ = all_numbers_ && !std::isnan(number);
  by_text_.try_emplace(spelling, place);
  by_key_.try_emplace(key_of(spelling, number), place);
  if (!std::isnan(number)) by_number_.try_emplace(number, place);
  return place;
}

std::vector<std::string> Vocabulary::sorted() const {
  std::vector<std::size_t> order(size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](std::size_t a, std::size_t b) {
    const bool a_is_text = std::isnan(numbers_[a]);
    const bool b_is_text = std::isnan(numbers_[b]);
    if (a_is_text != b_is_text) return b_is_text;
    return a_is_text || numbers_[a] == numbers_[b] ? spellings_[a] < spellings_[b]
                                                   : numbers_[a] < numbers_[b];
  });
  std::vector<std::string> result;
  result.reserve(size());
  for (const std::size_t place : order) result.push_back(spellings_[place]);
  return result;
}

void for_each_label(std::string_view list, double number,
                    const std::function<void(std::string_view, double)>& visit) {
  if (!std::isnan(number)) return visit(list, number);
  while (!list.empty()) {
    const std::string_view label = list.substr(0, list.find(','));
    if (!label.empty()) visit(label, to_number(label));
    list.remove_prefix(std::min(list.size(), label.size() + 1));
  }
}

}  // namespace fitlet::data
