#include "data/total_row.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

namespace fitlet::data {
namespace {

/// The target and the first columns of numbers. With fewer, a sheet that sums only some columns is
/// missed; with more, the sums leave the registers and slow the reading.
constexpr std::size_t most_columns = 4;
/// Excel and Calc hold no more.
constexpr std::uint64_t most_rows = 1 << 20;
/// A sheet adds its values before it rounds them, so a total is only near their sum. With less,
/// totals of whole numbers are missed; with more, samples pass for totals.
constexpr double tolerance = 0.01;
/// Under fewer rows, one row may well equal the sum of the others.
constexpr std::uint64_t many_rows_above = 10;

/// 0 for a cell that has none.
double amount_in(const Cells& cells, std::size_t row, std::size_t column) {
  const double value = cells.values_of(row)[column];
  if (!std::isnan(value)) [[likely]]
    return value;
  const double number = cells.cell(value).number;
  return std::isnan(number) ? 0.0 : number;
}

}  // namespace

void TotalRow::observe(const Cells& cells) {
  if (rows_ > most_rows) return line_.reset();
  if (sums_.empty()) choose_columns(cells);
  std::size_t end = cells.rows();
  const auto is_missing = [&](std::size_t column) {
    return cells.is_missing(cells.values_of(end - 1)[column]);
  };
  while (end > 0 && std::ranges::any_of(targets_, is_missing)) --end;
  if (end == 0) return add(cells, 0, cells.rows());
  add(cells, 0, end - 1);
  line_ = is_total(cells, end - 1) ? std::optional(cells.lines[end - 1]) : std::nullopt;
  add(cells, end - 1, cells.rows());
}

void TotalRow::choose_columns(const Cells& cells) {
  const std::size_t rows = std::min<std::size_t>(cells.rows(), 16);
  const auto consider = [&](std::size_t column) {
    for (std::size_t row = 0; row < rows && sums_.size() < most_columns; ++row) {
      if (!std::isnan(cells.cell(cells.values_of(row)[column]).number))
        return sums_.push_back({column});
    }
  };
  consider(targets_.front());
  for (std::size_t column = 0; column < cells.columns; ++column) {
    if (column != targets_.front()) consider(column);
  }
}

void TotalRow::add(const Cells& cells, std::size_t first, std::size_t last) {
  // A local array of a fixed size stays in registers.
  std::array<Sum, most_columns> sums{};
  sums.fill({targets_.front()});
  std::ranges::copy(sums_, sums.begin());
  for (std::size_t row = first; row < last; ++row) {
#pragma GCC unroll 4
    for (auto& [column, sum, largest] : sums) {
      const double amount = amount_in(cells, row, column);
      sum += amount;
      largest = std::max(largest, std::abs(amount));
    }
  }
  std::copy_n(sums.begin(), sums_.size(), sums_.begin());
  rows_ += last - first;
}

bool TotalRow::is_total(const Cells& cells, std::size_t row) const {
  std::size_t amounts = 0;
  std::size_t matches = 0;
  bool stands_out = false;
  for (const auto& [column, sum, largest] : sums_) {
    const double amount = amount_in(cells, row, column);
    if (amount == 0) continue;
    ++amounts;
    if (std::abs(amount - sum) > tolerance * std::abs(amount)) continue;
    ++matches;
    // Small counts, and values around zero, often equal their sum by chance.
    stands_out = stands_out || std::abs(amount) > 2 * largest;
  }
  if (!stands_out || 2 * matches < amounts) return false;
  // It takes two of three further signs: a second sum, many rows above, and a cell without a
  // number, which is where the word "Total" goes.
  const bool titled =
      std::ranges::any_of(std::span(cells.values_of(row), cells.columns),
                          [&](double value) { return std::isnan(cells.cell(value).number); });
  const bool many_rows = rows_ >= many_rows_above;
  return matches > 1 ? titled || many_rows : titled && many_rows && amounts == 1;
}

}  // namespace fitlet::data
