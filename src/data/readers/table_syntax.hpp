#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "data/readers/text_source.hpp"

namespace fitlet::data {

constexpr bool is_decimal_mark(char c) { return c == '.' || c == ','; }

/// How a text table divides into cells: RFC 4180, with any delimiter and with padding.
struct TableSyntax {
  /// A space stands for any run of spaces and tabs.
  char delimiter = ',';
  /// A quoted cell may hold line breaks.
  bool multiline = true;

  [[nodiscard]] bool is_padding(char c) const { return c == ' ' || (c == '\t' && delimiter != c); }
  [[nodiscard]] bool ends_cell(char c) const {
    return c == delimiter || is_line_end(c) || (c == '\t' && delimiter == ' ');
  }

  /// The length of the longest run of whole records at the start of `text`.
  [[nodiscard]] std::size_t whole_records(std::string_view text) const;
  /// Whether the lines of a record look like rows of their own, joined by two stray quotes such as
  /// ditto marks: the first and most others have the record's `cells`, and numbers if the first
  /// has.
  [[nodiscard]] bool joins_rows(std::string_view record, std::size_t cells) const;
};

/// Walks over the cells of text that ends with a line end.
class CellCursor {
 public:
  CellCursor(std::string_view text, TableSyntax syntax)
      : next_(text.data()), last_(text.data() + text.size()), syntax_(syntax) {}

  [[nodiscard]] bool at_end() const { return next_ == last_; }
  [[nodiscard]] const char* position() const { return next_; }
  /// The number of line ends passed.
  [[nodiscard]] std::uint64_t lines() const { return lines_; }

  /// Reads a cell, without its quotes and padding. The result lasts until the next call.
  std::string_view take_cell();
  /// Whether the last cell had quotes, and whether they were not closed where they should be.
  [[nodiscard]] bool was_quoted() const { return quoted_; }
  [[nodiscard]] bool was_broken() const { return broken_; }

  /// After take_cell(): steps over the delimiter, or over the line end and returns false.
  bool next_cell();
  void move_to(const char* position, std::uint64_t lines) {
    next_ = position;
    lines_ = lines;
  }

 private:
  std::string_view take_quoted();

  const char* next_;
  const char* last_;
  TableSyntax syntax_;
  std::uint64_t lines_ = 0;
  std::string unquoted_;
  bool quoted_ = false;
  bool broken_ = false;
};

}  // namespace fitlet::data
