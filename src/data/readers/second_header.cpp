#include "data/readers/second_header.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/text.hpp"

namespace fitlet::data {
namespace {

/// Unlike lowered(), it leaves each byte in its place.
std::string in_small_letters(std::string_view text) {
  std::string small(text);
  std::ranges::transform(small, small.begin(), [](char c) { return lower(c); });
  return small;
}

}  // namespace

SecondHeader::SecondHeader(std::vector<std::string> names, char delimiter)
    : names_(std::move(names)), syntax_{delimiter, false} {
  for (std::string& name : names_) name = in_small_letters(name);
  sorted_ = names_;
  std::ranges::sort(sorted_);
  // A row could well hold names that are all numbers.
  const auto is_word = [](const std::string& name) {
    return std::isnan(number_in_any_style(name));
  };
  for (const std::string& name : names_) {
    if (name.size() > longest_word_.size() && is_word(name)) longest_word_ = name;
  }
}

bool SecondHeader::is(std::string_view line) const {
  if (longest_word_.empty()) return false;
  // Files that were joined each keep their byte-order mark.
  line = without_byte_order_mark(line);
  CellCursor cursor(line.substr(line.starts_with("# ") ? 2 : 0), syntax_);
  std::vector<std::string> found;
  do {
    const std::string cell = in_small_letters(without_single_quotes(cursor.take_cell()));
    if (cell.empty() && found.size() == names_.size()) continue;
    if (!std::ranges::binary_search(sorted_, cell)) return false;
    found.emplace_back(cell);
  } while (cursor.next_cell());
  if (found == names_) return false;
  std::ranges::sort(found);
  return found == sorted_;
}

std::string_view SecondHeader::rows_above(std::string_view text) const {
  // Searching for one name is much quicker than looking at every line.
  const std::string small = in_small_letters(text);
  for (std::string_view rest = small; !longest_word_.empty(); take_line(rest)) {
    const std::size_t place = rest.find(longest_word_);
    if (place == rest.npos) break;
    rest.remove_prefix(whole_lines(rest.substr(0, place)));
    if (is(rest)) return text.substr(0, text.size() - rest.size());
  }
  return text;
}

}  // namespace fitlet::data
