#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>

#include "io/source.hpp"
#include "io/table_syntax.hpp"

namespace fitlet::io {

/// In place of a decimal mark: a point or a comma.
inline constexpr char either_decimal = '\n';

/// What a table's reader stores for a cell.
double store_cell(std::string_view text, std::size_t column, CellUse use, char decimal,
                  Cells& cells);

/// The fast way through a piece of a table, for the rows that fill one line with a cell for each
/// column. The ends of all cells are found first, so that reading one does not wait for another.
class PlainRows {
 public:
  PlainRows(std::string_view piece, TableSyntax syntax, char decimal,
            std::span<const CellUse> uses);

  /// Adds the rows from the cursor on to `cells`, up to the first that is not plain.
  void read(CellCursor& cursor, Cells& cells);

 private:
  /// A short text that has been stored before.
  struct Recent {
    std::uint64_t text = 0;
    /// With the text's size.
    std::uint64_t column = 0;
    double stored = 0.0;
  };

  bool read_row(std::size_t& start, const std::uint32_t*& end, double* values, Cells& cells);
  bool read_other(std::size_t start, const std::uint32_t*& end, std::string_view& cell) const;
  double store(std::string_view cell, std::size_t column, Cells& cells);

  std::string_view piece_;
  TableSyntax syntax_;
  char decimal_;
  std::span<const CellUse> uses_;
  std::unique_ptr<std::uint32_t[]> ends_;
  const std::uint32_t* next_end_;
  const std::uint32_t* last_end_;
  std::array<Recent, 256> recent_{};
};

}  // namespace fitlet::io
