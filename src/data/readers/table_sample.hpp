#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <list>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/readers/table_syntax.hpp"

namespace fitlet::data {

struct SampleCell {
  enum class Kind : std::uint8_t { empty, missing, number, text };

  std::string_view text;
  /// With either decimal mark.
  double number = no_number;
  Kind kind = Kind::empty;
  bool quoted = false;

  /// Whether it is a number with a point or a comma in it.
  [[nodiscard]] bool has_mark() const {
    return kind == Kind::number && std::ranges::any_of(text, is_decimal_mark);
  }
};

/// A record that has something in it.
struct SampleRecord {
  /// As it stands in the sample, with its line end.
  std::string_view source;
  /// Without the empty ones at the end.
  std::vector<SampleCell> cells{};
  /// With them.
  std::size_t all_cells = 0;
  /// The number of `cells` of each kind.
  std::array<std::size_t, 4> kinds{};
  /// The lines of the sample before its start, and before its end.
  std::uint64_t first_line = 0;
  std::uint64_t end_line = 0;
  /// It starts with "# ", which is not part of its cells.
  bool comment = false;
  /// A quote is not closed where it should be.
  bool broken = false;

  [[nodiscard]] bool fits(std::size_t width) const {
    return cells.size() <= width && width <= all_cells;
  }
  [[nodiscard]] std::size_t count(SampleCell::Kind kind) const {
    return kinds.at(static_cast<std::size_t>(kind));
  }
  [[nodiscard]] bool has_corner() const { return cells[0].kind == SampleCell::Kind::empty; }
  [[nodiscard]] bool has_fraction() const {
    return std::ranges::any_of(cells, &SampleCell::has_mark);
  }
  [[nodiscard]] std::size_t filled() const { return cells.size() - count(SampleCell::Kind::empty); }
};

/// The run of records with one pattern of types that is most like a table's rows. The rest of the
/// sample is judged against it.
struct Body {
  std::size_t first = 0;
  std::size_t size = 0;
  /// Its records fit every width from `width`, which their values need, to `all_cells`.
  std::size_t width = 1;
  std::size_t all_cells = 1;

  /// Whether a record fits one of those widths.
  [[nodiscard]] bool takes(const SampleRecord& record) const {
    return record.cells.size() <= all_cells && record.all_cells >= width;
  }
};

/// The top of a table, divided into cells.
struct TableSample {
  TableSyntax syntax;
  std::vector<SampleRecord> records{};
  Body body{};
  /// The texts of quoted cells. Those of the others lie in the text that was divided.
  std::list<std::string> unquoted{};
};

/// Divides `text` at the options' delimiter, or else at the one that gives the most regular table.
[[nodiscard]] TableSample divide_sample(std::string_view text, const DataOptions& options,
                                        bool multiline);

/// The record's cells as names, without single quotes.
[[nodiscard]] std::vector<std::string> names_in(const SampleRecord& record);

/// Whether the first cells could be the row names that R and pandas write: all different, and
/// texts or a count.
[[nodiscard]] bool starts_with_row_names(std::span<const SampleRecord> rows);

}  // namespace fitlet::data
