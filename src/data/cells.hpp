#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "data/text.hpp"
#include "fitlet/error.hpp"
#include "fitlet/schema.hpp"
#include "fitlet/sparse.hpp"

namespace fitlet::data {

/// What a reader has to keep of a column.
enum class CellUse : std::uint8_t {
  number,  ///< The text only if it is no number.
  text,    ///< The text, and its value if it is a number.
  skip,
};

/// A number, a text, both, or (if it is missing) neither.
struct Cell {
  std::string_view text;
  double number;

  [[nodiscard]] bool missing() const { return text.empty() && std::isnan(number); }
  /// Such as "NA" in quotes, which is a value in a column of text and missing among numbers.
  [[nodiscard]] bool is_quoted_mark() const {
    return !text.empty() && std::isnan(number) && is_missing(text);
  }
};

/// A run of rows as a reader found them, before any column has a meaning.
struct Cells {
  /// A text of one column. Cells that repeat it may share it, so that it is looked up only once.
  struct Word {
    std::size_t column;
    std::size_t start;  ///< In `characters`.
    std::size_t size;
    double number;
  };
  /// A line that is no row.
  struct Fault {
    std::size_t position;  ///< The number of rows before it.
    std::uint64_t line;
    std::string message;
  };

  std::size_t columns = 0;
  /// The line of each row.
  std::vector<std::uint64_t> lines;
  /// Row-major: a number, the plain NaN for a missing cell, or a NaN from add_word(). It may have
  /// spare capacity at its end.
  std::vector<double> values;
  std::vector<Word> words;
  std::string characters;
  /// For LIBSVM, whose only column is the label: each row's entries, with the file's own indices.
  SparseMatrix entries;
  std::vector<Fault> faults;
  std::uint64_t comment_lines = 0;
  /// The line of the first comment that could as well be a row; 0 if there is none.
  std::uint64_t commented_row = 0;
  /// Rows with something to the right of a table's last column.
  std::uint64_t rows_with_margin = 0;
  /// The last row may lack its end, so that its target cannot be trusted.
  bool cut_off = false;
  /// In a live feed: the last fault is no bad row, but keeps all further ones from being read.
  bool ends_early = false;

  /// Keeps the memory.
  void reset(std::size_t column_count) {
    columns = column_count;
    lines.clear();
    words.clear();
    characters.clear();
    entries.row_starts.resize(1);
    entries.indices.clear();
    entries.values.clear();
    faults.clear();
    comment_lines = commented_row = rows_with_margin = 0;
    cut_off = ends_early = false;
  }

  [[nodiscard]] std::size_t rows() const { return lines.size(); }

  /// Returns where the next row's values go. Every one of them must be written.
  double* begin_row() {
    const std::size_t end = (rows() + 1) * columns;
    if (values.size() < end) values.resize(end + 1024);
    return values.data() + end - columns;
  }
  /// Returns the value that stands for the word.
  double add_word(std::size_t column, std::string_view text, double number) {
    words.push_back({column, characters.size(), text.size(), number});
    characters += text;
    return std::bit_cast<double>(first_word + words.size() - 1);
  }
  /// Returns the value that stands for a cell's text: a number, a word, or the NaN of a gap.
  [[gnu::noinline]] double store(std::string_view text, std::size_t column, CellUse use,
                                 NumberStyle style = {}, bool quoted = false) {
    if (use == CellUse::skip || text.empty()) return no_number;
    const double number = to_number(text, style.decimal);
    if (!std::isnan(number)) return use == CellUse::text ? add_word(column, text, number) : number;
    if (text[0] == '\'' || style.thousands != 0) {
      const std::string bare = bare_number(text, style.thousands);
      if (!std::isnan(to_number(bare, style.decimal))) return store(bare, column, use, style);
      quoted = quoted || (text[0] == '\'' && !bare.empty());
    }
    const bool is_word = !data::is_missing(text) || (quoted && use == CellUse::text);
    return is_word ? add_word(column, text, number) : no_number;
  }
  void end_row(std::uint64_t line) { lines.push_back(line); }
  void reject_row(std::uint64_t line, std::string message) {
    entries.indices.resize(static_cast<std::size_t>(entries.row_starts.back()));
    entries.values.resize(entries.indices.size());
    faults.push_back({rows(), line, std::move(message)});
  }
  /// For a table: makes a fault of the last row.
  void take_back_row(std::string message) {
    const auto later = std::ranges::lower_bound(faults, rows(), {}, &Fault::position);
    std::for_each(later, faults.end(), [](Fault& fault) { --fault.position; });
    faults.insert(later, {rows() - 1, lines.back(), std::move(message)});
    lines.pop_back();
  }

  [[nodiscard]] const double* values_of(std::size_t row) const {
    return values.data() + row * columns;
  }
  /// The place in `words` that a value stands for; past their end if it stands for none.
  [[nodiscard]] static std::uint64_t word_of(double value) {
    return std::bit_cast<std::uint64_t>(value) - first_word;
  }
  [[nodiscard]] Cell cell(const Word& word) const {
    return {{characters.data() + word.start, word.size}, word.number};
  }
  [[nodiscard]] Cell cell(double value) const {
    return word_of(value) < words.size() ? cell(words[word_of(value)]) : Cell{{}, value};
  }
  [[nodiscard]] bool is_missing(double value) const {
    return std::isnan(value) && word_of(value) >= words.size();
  }

  [[nodiscard]] std::size_t bytes() const {
    return rows() * (1 + columns) * sizeof(double) + words.size() * sizeof(Word) +
           characters.size() + entries.values.size() * (sizeof(double) + sizeof(std::int32_t));
  }

 private:
  /// The bits of a quiet NaN that arithmetic never gives. A word's place is added to them.
  static constexpr std::uint64_t first_word = 0x7ffc'0000'0000'0000;
};

/// What a source knows of a column before its rows are read.
enum class ColumnType : std::uint8_t {
  unknown,
  text,      ///< It has text near the top, or is declared as a string.
  amount,    ///< It is declared as numeric, so as a target it holds no classes.
  category,  ///< It is declared to hold categories or classes, even if they are numbers.
  time,      ///< It is declared to hold dates or times.
  index,     ///< It is declared to name the rows.
};

/// What is known of a source of Cells before its rows are read.
struct Heading {
  /// What messages call the source.
  std::string source;
  /// One for each column; all empty if there is no header.
  std::vector<std::string> names{};
  /// Columns past the end of this list are of unknown type.
  std::vector<ColumnType> types{};
  /// The first column names the rows, as R and pandas write it.
  bool row_names = false;
  /// This many columns at the end, but for the weights, are known to be the targets.
  std::size_t label_columns = 0;
  /// The very last column holds the rows' weights, and is no part of a schema.
  bool weighted = false;
  /// The last column is no likely target, as in images.
  bool needs_labels = false;
  /// The features are in Cells::entries.
  bool sparse = false;
  /// The format says that texts in another letter case are other values.
  bool case_sensitive = false;
  bool decimal_commas = false;
  /// Those of a text table whose numbers have a thousands separator.
  std::optional<Separators> separators{};
  /// The columns of that type, in increasing order.
  std::vector<std::size_t> float32_columns{};
  /// The number of rows, if the format states it. A damaged file may state any.
  std::optional<std::uint64_t> rows{};
  /// Such as "comma-separated table with a header".
  std::string description{};
  /// What was skipped to find the rows.
  std::vector<std::string> notes{};

  [[nodiscard]] ColumnType type(std::size_t column) const {
    return column < types.size() ? types[column] : ColumnType::unknown;
  }
  [[nodiscard]] std::size_t columns() const { return names.size(); }
  /// Those before the targets and weights that were given beside them.
  [[nodiscard]] std::size_t own_columns() const {
    return columns() - label_columns - (weighted ? 1 : 0);
  }
  [[nodiscard]] std::string place(std::uint64_t line) const {
    return source + ':' + std::to_string(line);
  }
  /// What messages call a column.
  [[nodiscard]] std::string title(std::size_t column) const {
    return sparse ? "the label" : column_title(column, names[column]);
  }
  /// Throws InvalidInput for the first fault in `cells`.
  void require_no_fault(const Cells& cells) const {
    if (cells.faults.empty()) return;
    throw InvalidInput(place(cells.faults.front().line) + ": " + cells.faults.front().message);
  }
};

}  // namespace fitlet::data
