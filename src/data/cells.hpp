#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "data/text.hpp"
#include "fitlet/error.hpp"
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
  /// room to spare.
  std::vector<double> values;
  std::vector<Word> words;
  std::string characters;
  /// For LIBSVM, whose only column is the label: each row's entries, with the file's own indices.
  SparseMatrix entries;
  std::vector<Fault> faults;
  std::uint64_t comment_lines = 0;
  /// The last row may lack its end, so that its target cannot be trusted.
  bool cut_off = false;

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
    comment_lines = 0;
    cut_off = false;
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
                                 char decimal) {
    if (use == CellUse::skip) return no_number;
    const double number = to_number(text, decimal);
    const bool is_word = std::isnan(number) ? !data::is_missing(text) : use == CellUse::text;
    return is_word ? add_word(column, text, number) : number;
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
    cut_off = false;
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
  static constexpr std::uint64_t first_word = 0x7ffc'0000'0000'0000;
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
