#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "data/readers/bytes.hpp"
#include "data/readers/recent_cells.hpp"
#include "data/readers/source.hpp"
#include "data/readers/table_syntax.hpp"

namespace fitlet::data {

/// The fast way through a piece of a table, for the rows that fill one line with a cell for each
/// column. The ends of all cells are found first, and then nearly all numbers are read at once.
class PlainRows {
 public:
  /// `piece` ends with a line end, and Input::padding bytes after it must be readable. A line
  /// that equals `names_line` is not plain.
  PlainRows(std::string_view piece, TableSyntax syntax, NumberStyle style,
            std::span<const CellUse> uses, std::string_view names_line = {});

  /// Adds the rows from the cursor on to `cells`, up to the first that is not plain.
  void read(CellCursor& cursor, Cells& cells);

 private:
  bool read_row(std::size_t row_start, double* values, Cells& cells);
  bool unwrap(std::size_t start, std::size_t& cell, std::string_view& text, bool& quoted) const;

  std::string_view piece_;
  TableSyntax syntax_;
  NumberStyle style_;
  std::span<const CellUse> uses_;
  std::string_view names_line_;
  CellEnds cell_ends_;
  BytePlaces line_ends_;
  RecentCells recent_;
};

}  // namespace fitlet::data
