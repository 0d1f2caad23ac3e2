#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "data/cells.hpp"

namespace fitlet::data {

/// Tells whether a table begins or ends with a spreadsheet's row of totals. To be cheap, it sums
/// only a few columns, and no more rows than a sheet holds.
class TotalRow {
 public:
  static constexpr std::string_view fault =
      "this row holds the sums of other rows, like a spreadsheet's total";

  explicit TotalRow(std::vector<std::size_t> targets) : targets_(std::move(targets)) {}

  /// Takes the next rows.
  void observe(const Cells& cells);
  /// That of the total, if the table ends here and has one.
  [[nodiscard]] std::optional<std::uint64_t> line() const;

 private:
  /// The target and the first columns of numbers. With fewer, a sheet that sums only some columns
  /// is missed; with more, the sums leave the registers and slow the reading.
  static constexpr std::size_t most_columns = 4;

  struct Sum {
    double sum = 0;
    double largest = 0;
  };
  struct Sums {
    std::array<Sum, most_columns> columns{};
    std::uint64_t rows = 0;
  };
  struct Row {
    std::array<double, most_columns> amounts{};
    /// It has a cell without a number, which is where the word "Total" goes.
    bool titled = false;
    /// It has such a word. Only a last row passes for a total without one.
    bool says_total = false;
    std::uint64_t line = 0;
  };

  void choose_columns(const Cells& cells);
  [[nodiscard]] Row row_at(const Cells& cells, std::size_t row) const;
  void add(const Cells& cells, std::size_t first, std::size_t last);
  [[nodiscard]] Sums all_rows() const;
  [[nodiscard]] static bool is_total(const Row& row, const Sums& others);
  [[nodiscard]] static bool is_grand_total(const Row& row, const Sums& others);

  std::vector<std::size_t> targets_;
  std::vector<std::size_t> columns_;
  std::optional<Row> first_;
  Sums under_first_;
  /// Of the rows above each of the latest few.
  std::vector<Sums> sums_above_;
  /// The latest total of the rows above it, and how many rows with a target have followed.
  std::optional<Row> last_;
  std::size_t rows_under_last_ = 0;
};

}  // namespace fitlet::data
