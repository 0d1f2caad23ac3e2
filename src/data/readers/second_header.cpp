#include "data/readers/second_header.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "data/text.hpp"

namespace fitlet::data {

SecondHeader::SecondHeader(std::vector<std::string> names, char delimiter)
    : names_(std::move(names)), sorted_(names_), syntax_{delimiter, false} {
  std::ranges::sort(sorted_);
  // A row could well hold names that are all numbers.
  const auto is_word = [](const std::string& name) {
    return !name.empty() && std::isnan(number_in_any_style(name));
  };
  if (std::ranges::none_of(names_, is_word)) sorted_.clear();
}

bool SecondHeader::is(std::string_view line) const {
  // Files that were joined each keep their byte-order mark.
  line = without_byte_order_mark(line);
  CellCursor cursor(line.substr(line.starts_with("# ") ? 2 : 0), syntax_);
  std::vector<std::string> found;
  do {
    const std::string_view cell = without_single_quotes(cursor.take_cell());
    if (cell.empty() && found.size() == names_.size()) continue;
    if (!std::ranges::binary_search(sorted_, cell)) return false;
    found.emplace_back(cell);
  } while (cursor.next_cell());
  if (found == names_) return false;
  std::ranges::sort(found);
  return found == sorted_;
}

std::string_view SecondHeader::rows_above(std::string_view text) const {
  for (std::string_view rest = text; !rest.empty(); take_line(rest)) {
    if (is(rest)) return text.substr(0, text.size() - rest.size());
  }
  return text;
}

}  // namespace fitlet::data
