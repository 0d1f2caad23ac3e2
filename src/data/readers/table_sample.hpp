#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/readers/table_syntax.hpp"

namespace fitlet::data {

struct SampleCell {
  enum class Kind : std::uint8_t { empty, missing, number, text };

  std::string text;
  /// A number may have either decimal mark.
  Kind kind = Kind::empty;
  bool quoted = false;
};

/// A record that is not blank.
struct SampleRecord {
  /// Without the empty ones at the end.
  std::vector<SampleCell> cells;
  /// With them.
  std::size_t all_cells = 0;
  /// Where it lies in the sample, in bytes and in lines before it.
  std::size_t first_byte = 0;
  std::size_t end_byte = 0;
  std::uint64_t first_line = 0;
  std::uint64_t end_line = 0;
  /// It starts with "# ", which is not part of its cells.
  bool comment = false;
  /// A quote is not closed where it should be.
  bool broken = false;

  [[nodiscard]] bool fits(std::size_t width) const {
    return cells.size() <= width && width <= all_cells;
  }
  /// The number of cells that are not empty.
  [[nodiscard]] std::size_t filled() const;
};

/// The top of a table, divided into cells.
struct TableSample {
  TableSyntax syntax;
  std::vector<SampleRecord> records;
  /// The number of columns that most records fit.
  std::size_t width = 1;
};

/// Divides `text` at `delimiter`, or else at the one that gives the most regular table.
[[nodiscard]] TableSample divide_sample(std::string_view text, std::optional<char> delimiter,
                                        bool multiline);

}  // namespace fitlet::data
