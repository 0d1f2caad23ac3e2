#pragma once

#include <bit>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "data/readers/plain_rows.hpp"

namespace fitlet::testing {

/// The number of rows of `text` that PlainRows takes, or nothing if CellCursor reads one of them
/// otherwise.
inline std::optional<std::size_t> count_plain_rows(std::string text, char delimiter, char decimal,
                                                   const std::vector<data::CellUse>& uses) {
  const std::size_t size = text.size() + 1;
  text += '\n' + std::string(data::Input::padding, '7');
  const std::string_view piece(text.data(), size);
  const data::TableSyntax syntax{delimiter};
  data::PlainRows plain(piece, syntax, {decimal}, uses);
  data::Cells cells;
  cells.reset(uses.size());
  for (data::CellCursor fast(piece, syntax), slow = fast; !fast.at_end(); slow = fast) {
    std::size_t row = cells.rows();
    for (plain.read(fast, cells); row < cells.rows(); ++row) {
      std::size_t column = 0;
      do {
        const std::string_view cell = slow.take_cell();
        if (column >= uses.size()) {
          if (!cell.empty()) return {};
          continue;
        }
        const double expected =
            cells.store(cell, column, uses[column], {decimal}, slow.was_quoted());
        const data::Cell wanted = cells.cell(expected);
        const data::Cell found = cells.cell(cells.values_of(row)[column++]);
        if (slow.was_broken() || found.text != wanted.text ||
            std::bit_cast<std::uint64_t>(found.number) !=
                std::bit_cast<std::uint64_t>(wanted.number)) {
          return {};
        }
      } while (slow.next_cell());
      if (column < uses.size() || slow.lines() != cells.lines[row]) return {};
    }
    if (fast.position() != slow.position()) return {};
    if (fast.at_end()) break;
    do fast.take_cell();
    while (fast.next_cell());
  }
  return cells.rows();
}

}  // namespace fitlet::testing
