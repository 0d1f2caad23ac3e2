#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "data/readers/recent_cells.hpp"
#include "data/readers/source.hpp"
#include "data/readers/table_syntax.hpp"

namespace fitlet::data {

/// The fast way through a piece of a table, for the rows that fill one line with a cell for each
/// column. The ends of all cells are found first, and then nearly all numbers are read at once.
class PlainRows {
 public:
  /// `piece` ends with a line end, and Input::padding bytes after it must be readable.
  PlainRows(std::string_view piece, TableSyntax syntax, NumberStyle style,
            std::span<const CellUse> uses);

  /// Adds the rows from the cursor on to `cells`, up to the first that is not plain.
  void read(CellCursor& cursor, Cells& cells);

 private:
  /// The places of some bytes in the piece, and the first that has not been passed.
  struct Places {
    Places(std::string_view piece, std::array<char, 4> bytes);
    void skip_to(std::size_t place) {
      while (next < count && all[next] < place) ++next;
    }

    std::unique_ptr<std::uint32_t[]> all;
    std::size_t count;
    std::size_t next = 0;
  };

  bool read_row(std::size_t row_start, double* values, Cells& cells);
  bool unwrap(std::size_t start, std::size_t& cell, std::string_view& text, bool& quoted) const;

  std::string_view piece_;
  TableSyntax syntax_;
  NumberStyle style_;
  std::span<const CellUse> uses_;
  Places cell_ends_;
  Places line_ends_;
  /// For each cell; NaN if it has yet to be read.
  std::unique_ptr<double[]> numbers_;
  RecentCells recent_;
};

}  // namespace fitlet::data
