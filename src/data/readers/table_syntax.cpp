#include "data/readers/table_syntax.hpp"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <utility>

#include "data/text.hpp"

namespace fitlet::data {
namespace {

constexpr std::size_t none = std::string_view::npos;

/// The place of the quote that closes the one at `open`; two in a row stand for one.
std::size_t closing_quote(std::string_view text, std::size_t open) {
  std::size_t close = text.find('"', open + 1);
  while (close != none && close + 1 < text.size() && text[close + 1] == '"') {
    close = text.find('"', close + 2);
  }
  return close;
}

/// Whether the last quotes alone show that the text ends outside a quoted cell. A lone quote that
/// cannot open a cell leaves none open, and two in a row change nothing.
bool ends_unquoted(std::string_view text, const TableSyntax& syntax) {
  while (const void* const found = ::memrchr(text.data(), '"', text.size())) {
    const auto last = static_cast<std::size_t>(static_cast<const char*>(found) - text.data());
    const std::size_t first = text.find_last_not_of('"', last) + 1;
    if ((last - first) % 2 == 0) {
      return first > 0 && !syntax.ends_cell(text[first - 1]) && !syntax.is_padding(text[first - 1]);
    }
    text = text.substr(0, first);
  }
  return true;
}

}  // namespace

std::size_t TableSyntax::whole_records(std::string_view text) const {
  const std::size_t whole = whole_lines(text);
  if (!multiline || whole == 0 || ends_unquoted(text.substr(0, whole), *this)) return whole;
  // Only a quoted cell that holds the last line end, or is not closed, moves the cut up.
  std::size_t record_start = 0;
  for (std::size_t from = 0, quote = 0; (quote = text.find('"', from)) < whole;) {
    std::size_t before = quote;
    while (before > 0 && !ends_cell(text[before - 1]) && is_padding(text[before - 1])) --before;
    const bool opens_cell = before == 0 || ends_cell(text[before - 1]);
    const std::size_t close = opens_cell ? closing_quote(text, quote) : quote;
    if (const std::size_t size = whole_lines(text.substr(from, quote - from)))
      record_start = from + size;
    if (close >= whole) return record_start;
    from = close + 1;
  }
  return whole;
}

bool TableSyntax::joins_rows(std::string_view record, std::size_t cells) const {
  std::string unquoted(record);
  std::ranges::replace(unquoted, '"', '_');
  CellCursor cursor(unquoted, *this);
  const auto next_shape = [&] {
    std::pair<std::size_t, bool> cells_and_numbers;
    do {
      ++cells_and_numbers.first;
      cells_and_numbers.second |= !std::isnan(number_in_any_style(cursor.take_cell()));
    } while (cursor.next_cell());
    return cells_and_numbers;
  };
  const auto first = next_shape();
  if (first.first != cells || cells == 1) return false;
  std::uint64_t alike = 0;
  while (!cursor.at_end()) alike += next_shape() == first ? 1 : 0;
  return 2 * alike >= cursor.lines();
}

std::string_view CellCursor::take_cell() {
  while (syntax_.is_padding(*next_)) ++next_;
  quoted_ = *next_ == '"';
  broken_ = false;
  if (quoted_) return take_quoted();
  const char* const first = next_;
  while (!syntax_.ends_cell(*next_)) ++next_;
  return trimmed({first, next_});
}

std::string_view CellCursor::take_quoted() {
  const std::string_view rest(next_,
                              syntax_.multiline ? last_ : std::find_if(next_, last_, is_line_end));
  const std::size_t close = closing_quote(rest, 0);
  if (close == none) {
    broken_ = true;
    while (!is_line_end(*next_)) ++next_;
    return rest.substr(0, static_cast<std::size_t>(next_ - rest.data()));
  }
  unquoted_.clear();
  const std::uint64_t first_line = lines_;
  for (std::size_t at = 1; at < close; ++at) {
    if (rest[at] == '\r' && rest[at + 1] == '\n') continue;
    if (is_line_end(rest[at])) ++lines_;
    unquoted_ += is_line_end(rest[at]) ? '\n' : rest[at];
    if (rest[at] == '"') ++at;
  }
  next_ += close + 1;
  const char* const tail = next_;
  while (!syntax_.ends_cell(*next_)) ++next_;
  // A stray quote is closed by the next cell that opens one, and would swallow the rows between.
  broken_ = lines_ != first_line && !trimmed({tail, next_}).empty();
  unquoted_.append(tail, next_);
  return trimmed(unquoted_);
}

bool CellCursor::next_cell() {
  if (syntax_.delimiter == ' ') {
    while (is_blank(*next_)) ++next_;
    if (!is_line_end(*next_)) return true;
  } else if (!is_line_end(*next_)) {
    ++next_;
    return true;
  }
  next_ = past_line_end(next_, last_);
  ++lines_;
  return false;
}

}  // namespace fitlet::data
