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

bool ignores_case(std::span<const std::string> spellings, LetterCase letter_case) {
  const auto is_word = [](const std::string& text) {
    const auto starts_character = [](char c) { return (c & 0xc0) != 0x80; };
    return std::ranges::count_if(composed(text), starts_character) > 2;
  };
  return letter_case == LetterCase::by_column ? std::ranges::any_of(spellings, is_word)
                                              : letter_case == LetterCase::ignore;
}

Vocabulary::Vocabulary(std::span<const std::string> spellings, LetterCase letter_case)
    : ignores_case_(data::ignores_case(spellings, letter_case)) {
  for (const std::string& spelling : spellings) add(spelling, to_number(spelling));
  // The file that is read may have another decimal mark than the one that gave the spellings.
  for (std::size_t place = 0; place < size(); ++place) {
    by_text_.try_emplace(spellings_[place], place);
    const double number = to_number(spellings_[place], ',');
    if (!std::isnan(number)) by_number_.try_emplace(number, place);
  }
}

std::size_t Vocabulary::find(std::string_view text, double number) const {
  if (!std::isnan(number)) {
    const auto found = by_number_.find(number);
    return found == by_number_.end() ? absent : found->second;
  }
  const auto found = by_text_.find(text);
  if (found != by_text_.end()) return found->second;
  const auto alike = by_key_.find(key_of(text));
  return alike == by_key_.end() ? absent : alike->second;
}

std::string Vocabulary::key_of(std::string_view text) const {
  return ignores_case_ ? lowered(text) : composed(text);
}

std::size_t Vocabulary::add(std::string_view text, double number) {
  const std::size_t place = size();
  spellings_.push_back(spelling_of(text, number));
  numbers_.push_back(number);
  if (std::isnan(number)) {
    by_text_.try_emplace(spellings_.back(), place);
    by_key_.try_emplace(key_of(text), place);
  } else {
    by_number_.try_emplace(number, place);
  }
  return place;
}

std::vector<std::string> Vocabulary::sorted() const {
  std::vector<std::size_t> order(size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, [&](std::size_t a, std::size_t b) {
    const bool a_is_text = std::isnan(numbers_[a]);
    const bool b_is_text = std::isnan(numbers_[b]);
    if (a_is_text != b_is_text) return b_is_text;
    return a_is_text ? spellings_[a] < spellings_[b] : numbers_[a] < numbers_[b];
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
