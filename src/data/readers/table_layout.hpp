#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/readers/table_syntax.hpp"
#include "data/readers/text_source.hpp"

namespace fitlet::data {

struct TableLayout {
  Heading heading;
  TableSyntax syntax;
  /// Its decimal mark is unknown until a number shows it.
  NumberStyle style{};
  /// The cells of a row that ends with delimiters. Those past the columns are its margin.
  std::size_t all_cells = 0;
  /// Some row has a line break inside quotes.
  bool spans_lines = false;
  /// The lines of the text that come before the rows.
  std::uint64_t lines_above = 0;
  /// What shows that a second table starts: a comment with the key of one of these, which stand
  /// above the rows, or in a bare matrix of numbers two blank lines.
  std::vector<std::string> comments{};
  bool bare_matrix = false;
  /// The line of names, which is no row if it comes again. Empty if a row could be the same.
  std::string names_line{};
};

/// Finds whatever the options leave open from the top of `text`, and consumes the lines above the
/// rows.
[[nodiscard]] TableLayout find_table_layout(TextInput& text, const SourceRequest& request);

/// The question about `what`, a line that seems to start a second table.
[[nodiscard]] std::string explain_another_table(std::string_view what);

/// The decimal mark that a cell with a number shows. A lone mark that could as well part thousands
/// shows none: a point between semicolons, or a comma between other delimiters.
[[nodiscard]] std::optional<char> decimal_mark_in(std::string_view cell, char delimiter);

}  // namespace fitlet::data
