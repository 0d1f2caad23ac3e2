#include "io/plain_rows.hpp"

#include <cmath>

#include "compute/bytes.hpp"
#include "features/quick_number.hpp"
#include "features/text.hpp"

namespace fitlet::io {

double store_cell(std::string_view text, std::size_t column, CellUse use, char decimal,
                  Cells& cells) {
  if (use == CellUse::skip) return features::no_number;
  if (decimal == either_decimal) decimal = text.find(',') == std::string_view::npos ? '.' : ',';
  const double number = features::to_number(text, decimal);
  const bool is_word = std::isnan(number) ? !features::is_missing(text) : use == CellUse::text;
  return is_word ? cells.add_word(column, text, number) : number;
}

PlainRows::PlainRows(std::string_view piece, TableSyntax syntax, char decimal,
                     std::span<const CellUse> uses)
    : piece_(piece),
      syntax_(syntax),
      decimal_(decimal),
      uses_(uses),
      ends_(std::make_unique_for_overwrite<std::uint32_t[]>(piece.size() + compute::spare_places)),
      next_end_(ends_.get()) {
  // The last bytes are left to the general way, so that words may be loaded past a cell's end.
  piece.remove_suffix(std::min(piece.size(), features::quick_number_reach));
  const char other = syntax.delimiter == ' ' ? '\t' : syntax.delimiter;
  last_end_ = next_end_ + compute::find_bytes(piece.substr(0, whole_lines(piece)),
                                              {syntax.delimiter, other, '\n', '\r'}, ends_.get());
}

void PlainRows::read(CellCursor& cursor, Cells& cells) {
  auto start = static_cast<std::size_t>(cursor.position() - piece_.data());
  const std::uint32_t* end = next_end_;
  std::uint64_t lines = cursor.lines();
  while (true) {
    while (end != last_end_ && *end < start) ++end;
    next_end_ = end;
    if (end == last_end_ || !read_row(start, end, cells.begin_row(), cells)) break;
    cells.end_row(++lines);
  }
  cursor.move_to(piece_.data() + start, lines);
}

inline bool PlainRows::read_row(std::size_t& row_start, const std::uint32_t*& end, double* values,
                                Cells& cells) {
  const char* const text = piece_.data();
  const char delimiter = syntax_.delimiter;
  const char decimal = decimal_;
  const std::span<const CellUse> uses = uses_;
  std::size_t start = row_start;
  std::size_t empty = 0;
  if (text[start] == '#') return false;
  // The last of the ends is a line's, so a row stops there at the latest.
  for (std::size_t column = 0;; start = *end++ + 1) {
    if (uses[column] != CellUse::number ||
        !features::quick_number(text + start, *end - start, decimal, values[column])) {
      std::string_view cell(text + start, *end - start);
      const bool bare = !cell.empty() && cell.front() > '"' && cell.back() > ' ';
      if (!bare && !read_other(start, end, cell)) return false;
      empty += cell.empty() ? 1 : 0;
      values[column] = store(cell, column, cells);
    }
    if (++column == uses.size()) break;
    if (text[*end] != delimiter) return false;
  }
  if (text[*end] == delimiter && end[1] == end[0] + 1) ++end;
  if (!is_line_end(text[*end]) || empty == uses.size()) return false;
  row_start = static_cast<std::size_t>(past_line_end(text + *end++, text + piece_.size()) - text);
  return true;
}

/// Takes off padding, and quotes with no quote or line break inside, which may move `end` on.
bool PlainRows::read_other(std::size_t start, const std::uint32_t*& end,
                           std::string_view& cell) const {
  const char* const text = piece_.data();
  while (start < *end && syntax_.is_padding(text[start])) ++start;
  if (text[start] != '"') {
    cell = features::trimmed({text + start, *end - start});
    return !cell.empty() || syntax_.delimiter != ' ';
  }
  std::size_t close = start + 1;
  while (text[close] != '"' && !is_line_end(text[close])) ++close;
  if (text[close] != '"') return false;
  while (*end < close) ++end;
  cell = features::trimmed({text + start + 1, text + close});
  return *end == close + 1;
}

inline double PlainRows::store(std::string_view cell, std::size_t column, Cells& cells) {
  const CellUse use = uses_[column];
  if (use == CellUse::skip || cell.empty()) return features::no_number;
  if (double number = 0.0; use == CellUse::number &&
                           features::quick_number(cell.data(), cell.size(), decimal_, number)) {
    return number;
  }
  const std::uint64_t head =
      // NOLINTNEXTLINE(bugprone-suspicious-stringview-data-usage): the size is given
      features::quick::load_digits(cell.data(), std::min<std::size_t>(8, cell.size()));
  const std::uint64_t key = column << 32 | cell.size();
  Recent& recent = recent_[((head ^ head >> 32 ^ key) * 0x9e3779b97f4a7c15) >> 56];
  if (recent.text != head || recent.column != key ||
      (cell.size() > 8 && cells.cell(recent.stored).text != cell)) {
    recent = {head, key, store_cell(cell, column, use, decimal_, cells)};
  }
  return recent.stored;
}

}  // namespace fitlet::io
