#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "data/readers/source.hpp"
#include "data/readers/table_syntax.hpp"

namespace fitlet::data {

struct TableLayout {
  Layout layout;
  TableSyntax syntax;
  char decimal = '.';
  /// No number has shown the mark yet.
  bool decimal_open = false;
  /// Some row has a line break inside quotes.
  bool spans_lines = false;
  /// The size of the titles and the header.
  std::size_t top_bytes = 0;
  std::uint64_t top_lines = 0;
};

/// Finds whatever the options leave open from `text`, the top of the file `name` after
/// `lines_before` lines. Throws InvalidInput if it is ambiguous.
[[nodiscard]] TableLayout find_table_layout(std::string_view text, const std::string& name,
                                            std::uint64_t lines_before,
                                            const SourceRequest& request);

/// For a live table whose decimal mark is open: takes it from these rows, if they show it.
void settle_decimal(TableLayout& table, std::string_view rows);

/// For a live table: whether its header may leave out a column of row names that `schema` has.
[[nodiscard]] bool may_lack_row_names(const TableLayout& table, const Schema& schema);
/// Adds that column, if the first row has it.
void settle_row_names(TableLayout& table, std::string_view first_row);

}  // namespace fitlet::data
