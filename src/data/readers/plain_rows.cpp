#include "data/readers/plain_rows.hpp"

#include <algorithm>
#include <cmath>

#include "data/text.hpp"

namespace fitlet::data {

PlainRows::PlainRows(std::string_view piece, TableSyntax syntax, NumberStyle style,
                     std::span<const CellUse> uses, std::string_view names_line)
    : piece_(piece),
      syntax_(syntax),
      style_(style),
      uses_(uses),
      names_line_(names_line),
      cell_ends_(piece, {syntax.delimiter, syntax.delimiter == ' ' ? '\t' : '\n', '\n', '\r'},
                 style.decimal),
      line_ends_(piece, {'\n', '\n', '\n', '\r'}) {}

void PlainRows::read(CellCursor& cursor, Cells& cells) {
  const char* next = cursor.position();
  const char* const last = piece_.data() + piece_.size();
  std::uint64_t lines = cursor.lines();
  while (next != last &&
         read_row(static_cast<std::size_t>(next - piece_.data()), cells.begin_row(), cells)) {
    cells.end_row(++lines);
    next = past_line_end(&piece_[line_ends_.all[line_ends_.next++]], last);
  }
  cursor.move_to(next, lines);
}

[[gnu::always_inline]] inline bool PlainRows::read_row(std::size_t row_start, double* values,
                                                       Cells& cells) {
  cell_ends_.skip_to(row_start);
  line_ends_.skip_to(row_start);
  const char* const bytes = piece_.data();
  const std::uint32_t* const ends = cell_ends_.all.get();
  const double* const numbers = cell_ends_.numbers.get();
  const CellUse* const uses = uses_.data();
  const std::size_t width = uses_.size();
  const std::size_t line_end = line_ends_.all[line_ends_.next];
  const auto is_in_line = [&](std::size_t last) {
    return last < cell_ends_.count && ends[last] <= line_end;
  };
  std::size_t cell = cell_ends_.next;
  if (bytes[row_start] == '#' || !is_in_line(cell + width - 1)) return false;
  if (names_line_.starts_with(bytes[row_start]) &&
      names_line_ == std::string_view(bytes + row_start, line_end - row_start)) {
    return false;
  }

  std::size_t empty = 0;
  for (std::size_t column = 0; column < width; ++column, ++cell) {
    values[column] = numbers[cell];
    if (uses[column] == CellUse::number && !std::isnan(numbers[cell])) [[likely]]
      continue;

    const std::size_t start = column == 0 ? row_start : ends[cell - 1] + 1;
    std::string_view text(bytes + start, ends[cell] - start);
    // Spaces, tabs and the quote all sort at or below the quote.
    const bool bare = !text.empty() && static_cast<unsigned char>(text.front()) > '"' &&
                      static_cast<unsigned char>(text.back()) > ' ';
    bool quoted = false;
    if (!bare && !(unwrap(start, cell, text, quoted) && is_in_line(cell + width - 1 - column)))
      return false;
    empty += text.empty() ? 1 : 0;
    if (text.empty() || uses[column] == CellUse::skip) {
      values[column] = no_number;
      continue;
    }
    values[column] = uses[column] == CellUse::text ? no_number : to_number(text, style_.decimal);
    if (std::isnan(values[column]))
      values[column] = recent_.store(text, column, uses[column], style_, quoted, cells);
  }
  // A delimiter may end the line.
  if (line_end - ends[cell - 1] > 1 || empty == width) return false;
  cell_ends_.next = cell;
  return true;
}

/// Takes off padding, and quotes with no quote or line break inside, which may move `cell` on.
inline bool PlainRows::unwrap(std::size_t start, std::size_t& cell, std::string_view& text,
                              bool& quoted) const {
  const char* const bytes = piece_.data();
  const std::uint32_t* const ends = cell_ends_.all.get();
  while (start < ends[cell] && syntax_.is_padding(bytes[start])) ++start;
  quoted = bytes[start] == '"';
  if (!quoted) {
    text = trimmed({bytes + start, ends[cell] - start});
    return !text.empty() || syntax_.delimiter != ' ';
  }
  std::size_t close = start + 1;
  while (bytes[close] != '"' && !is_line_end(bytes[close])) ++close;
  if (bytes[close] != '"') return false;
  while (ends[cell] < close) ++cell;
  text = trimmed({bytes + start + 1, bytes + close});
  return ends[cell] == close + 1;
}

}  // namespace fitlet::data
