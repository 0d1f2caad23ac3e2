#include "data/second_header.hpp"

#include <algorithm>
#include <cmath>
#include <span>

#include "data/text.hpp"

namespace fitlet::data {
namespace {

/// Any other order moves at least so many names.
constexpr std::ptrdiff_t least_moved = 2;

}  // namespace

SecondHeader::SecondHeader(const std::vector<std::string>& names) {
  std::vector<std::string> repeated;
  for (std::size_t column = 0; column < names.size(); ++column) {
    const auto [entry, is_new] = columns_.emplace(name_key(names[column]), column);
    if (!is_new) repeated.push_back(entry->first);
  }
  for (const std::string& name : repeated) columns_.erase(name);
}

std::optional<std::size_t> SecondHeader::find(const Cells& cells) const {
  const auto is_moved_name = [&](const Cells::Word& word) {
    if (!std::isnan(word.number)) return false;
    const auto found = columns_.find(name_key(cells.cell(word).text));
    return found != columns_.end() && found->second != word.column;
  };
  if (std::ranges::count_if(cells.words, is_moved_name) < least_moved) return {};
  for (std::size_t row = 0; row < cells.rows(); ++row) {
    const std::span<const double> values(cells.values_of(row), cells.columns);
    const auto moved = std::ranges::count_if(values, [&](double value) {
      const std::uint64_t word = Cells::word_of(value);
      return word < cells.words.size() && is_moved_name(cells.words[word]);
    });
    // Categories may be named like columns, as teams are, but their rows have numbers too.
    const auto has_number = [&](double value) { return !std::isnan(cells.cell(value).number); };
    if (moved >= least_moved && std::ranges::none_of(values, has_number)) return row;
  }
  return {};
}

}  // namespace fitlet::data
