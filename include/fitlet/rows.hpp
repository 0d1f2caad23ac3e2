#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "fitlet/matrix.hpp"
#include "fitlet/samples.hpp"
#include "fitlet/time.hpp"

namespace fitlet {

enum class Reading : std::uint8_t {
  labelled,   ///< Rows that have a target, to score or to learn.
  features,   ///< Every row, to predict. Targets are not looked at.
  live,       ///< Every row as soon as it arrives, with its target if it has one.
  every_row,  ///< Every row, for a path. Any cell may be missing.
};

/// A row that could not be read.
struct BadRow {
  /// How many rows of the block come before it.
  std::size_t position = 0;
  std::string message;
};

/// A cell of the time column.
struct RowTime {
  /// NaN if the cell is missing, and 0 if only its text was read.
  Time time;
  std::string text;
  std::uint64_t line = 0;
};

/// A block of encoded rows.
struct Rows {
  /// Sparse for a LIBSVM file, and otherwise dense.
  SampleMatrix x;
  /// Rows by outputs. A class is its place in Schema::labels. NaN where a row has no target.
  Matrix y;
  /// One for each row, or empty if all count alike. A row without a target has weight 0.
  std::vector<double> weights{};
  /// Only for Reading::live; otherwise a bad row throws.
  std::vector<BadRow> bad_rows{};
  /// The places in x, row-major and increasing, of the numbers that were missing and are filled in.
  std::vector<std::size_t> gaps{};
  /// The text of each row's key, if the schema has such a column.
  std::vector<std::string> groups{};
  /// One for each row, if DataOptions::time names a column.
  std::vector<RowTime> times{};

  [[nodiscard]] std::size_t size() const { return y.rows(); }
};

struct DataSummary {
  /// Such as "comma-separated table with a header".
  std::string layout;
  /// The rows that were handed on.
  std::uint64_t rows = 0;
  /// Left out, unless the rows are read for prediction.
  std::uint64_t rows_without_target = 0;
  /// In a table, among its rows.
  std::uint64_t comment_lines = 0;
  /// Rows with something to the right of the last column that has a name. That is left out.
  std::uint64_t rows_with_margin = 0;
  std::uint64_t missing_cells = 0;
  /// Missing numbers in a table with a column of keys. They are not among missing_cells.
  std::uint64_t gaps_in_groups = 0;
  std::uint64_t unseen_categories = 0;
  /// LIBSVM entries whose index lies outside the schema. They are left out.
  std::uint64_t unseen_entries = 0;
  /// Describes, with its place, the first of those unseen values.
  std::string first_dropped;
  /// A live pipe closed in the middle of its last row, which was read as one without a target.
  bool cut_off = false;
  /// What else the user should know, such as which columns were left out and why.
  std::vector<std::string> notes;
  /// What is likely a mistake in the data, such as two spellings of one category.
  std::vector<std::string> warnings;
};

}  // namespace fitlet
