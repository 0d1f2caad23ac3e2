#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>
#include <vector>

#include "data/cells.hpp"

namespace fitlet::data {

/// Tells whether a table ends with a spreadsheet's row of totals. To be cheap, it sums only a few
/// columns, and no more rows than a sheet holds.
class TotalRow {
 public:
  static constexpr std::string_view fault =
      "this row holds the sums of the rows above, like a spreadsheet's total";

  explicit TotalRow(std::vector<std::size_t> targets) : targets_(std::move(targets)) {}

  /// Takes the next rows.
  void observe(const Cells& cells);
  /// That of the latest row with a target, if it is a total.
  [[nodiscard]] std::optional<std::uint64_t> line() const { return line_; }

 private:
  struct Sum {
    std::size_t column;
    double sum = 0;
    double largest = 0;
  };

  void choose_columns(const Cells& cells);
  void add(const Cells& cells, std::size_t first, std::size_t last);
  [[nodiscard]] bool is_total(const Cells& cells, std::size_t row) const;

  std::vector<std::size_t> targets_;
  std::vector<Sum> sums_;
  std::uint64_t rows_ = 0;
  std::optional<std::uint64_t> line_;
};

}  // namespace fitlet::data
