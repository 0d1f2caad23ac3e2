#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "fitlet/sparse.hpp"

namespace fitlet::features {

/// What a reader has to keep of a column.
enum class CellUse : std::uint8_t {
  number,  ///< The text only if it is no number.
  text,    ///< The text, and its value if it is a number.
  skip,
};

/// A run of rows as a reader found them, before any column has a meaning.
///
/// A cell is a number, a text, both, or (if it is missing) neither.
struct Cells {
  struct Text {
    std::size_t column;
    std::size_t start;  ///< In `characters`.
    std::size_t size;
  };
  struct Row {
    std::uint64_t line;
    std::size_t texts_end;
  };
  /// A line that is no row.
  struct Fault {
    std::size_t position;  ///< The number of rows before it.
    std::uint64_t line;
    std::string message;
  };

  std::size_t columns = 0;
  std::vector<Row> rows;
  /// Row-major, with NaN where a cell is no number. It may have room to spare.
  std::vector<double> numbers;
  std::vector<Text> texts;
  std::string characters;
  /// For LIBSVM, whose only column is the label: each row's entries, with the file's own indices.
  SparseMatrix entries;
  std::vector<Fault> faults;

  /// Keeps the memory.
  void reset(std::size_t column_count) {
    columns = column_count;
    rows.clear();
    texts.clear();
    characters.clear();
    entries.row_starts.resize(1);
    entries.indices.clear();
    entries.values.clear();
    faults.clear();
  }

  /// Returns where the next row's numbers go. Every one of them must be written.
  double* begin_row() {
    const std::size_t end = (rows.size() + 1) * columns;
    if (numbers.size() < end) numbers.resize(end + 1024);
    return numbers.data() + end - columns;
  }
  void add_text(std::size_t column, std::string_view text) {
    texts.push_back({column, characters.size(), text.size()});
    characters += text;
  }
  void end_row(std::uint64_t line) { rows.push_back({line, texts.size()}); }
  /// Takes back what was added since the last row ended.
  void drop_row() {
    texts.resize(rows.empty() ? 0 : rows.back().texts_end);
    entries.indices.resize(static_cast<std::size_t>(entries.row_starts.back()));
    entries.values.resize(entries.indices.size());
  }
  void reject_row(std::uint64_t line, std::string message) {
    drop_row();
    faults.push_back({rows.size(), line, std::move(message)});
  }

  [[nodiscard]] const double* numbers_of(std::size_t row) const {
    return numbers.data() + row * columns;
  }
  [[nodiscard]] std::span<const Text> texts_of(std::size_t row) const {
    const std::size_t first = row == 0 ? 0 : rows[row - 1].texts_end;
    return {texts.data() + first, rows[row].texts_end - first};
  }
  [[nodiscard]] std::string_view view(const Text& text) const {
    return {characters.data() + text.start, text.size};
  }

  [[nodiscard]] std::size_t bytes() const {
    return rows.size() * (sizeof(Row) + columns * sizeof(double)) + texts.size() * sizeof(Text) +
           characters.size() + entries.values.size() * (sizeof(double) + sizeof(std::int32_t));
  }
};

/// Looks the cells of one row up by column.
class RowCells {
 public:
  explicit RowCells(std::size_t columns) : texts_(columns) {}

  void move_to(const Cells& cells, std::size_t row) {
    for (const std::size_t column : with_text_) texts_[column] = {};
    with_text_.clear();
    for (const Cells::Text& text : cells.texts_of(row)) {
      texts_[text.column] = cells.view(text);
      with_text_.push_back(text.column);
    }
    numbers_ = cells.numbers_of(row);
  }

  [[nodiscard]] const double* numbers() const { return numbers_; }
  [[nodiscard]] double number(std::size_t column) const { return numbers_[column]; }
  [[nodiscard]] std::string_view text(std::size_t column) const { return texts_[column]; }
  [[nodiscard]] bool missing(std::size_t column) const {
    return texts_[column].empty() && std::isnan(numbers_[column]);
  }
  [[nodiscard]] const std::vector<std::size_t>& columns_with_text() const { return with_text_; }

 private:
  const double* numbers_ = nullptr;
  std::vector<std::string_view> texts_;
  std::vector<std::size_t> with_text_;
};

/// What is known of a source of Cells before its rows are read.
struct Heading {
  /// What messages call the source.
  std::string source;
  /// One for each column; all empty if there is no header.
  std::vector<std::string> names;
  /// The columns that have text near the top.
  std::vector<std::size_t> text_columns;
  /// The first column names the rows, as R and pandas write it.
  bool row_names = false;
  /// This many columns at the end are known to be the targets.
  std::size_t label_columns = 0;
  /// The features are in Cells::entries.
  bool sparse = false;
  /// The format says that the targets are classes.
  bool has_classes = false;

  [[nodiscard]] std::size_t columns() const { return names.size(); }
  [[nodiscard]] std::string place(std::uint64_t line) const {
    return source + ':' + std::to_string(line);
  }
};

}  // namespace fitlet::features
