#include "data/total_row.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>

#include "data/text.hpp"

namespace fitlet::data {
namespace {

/// Excel and Calc hold no more.
constexpr std::uint64_t most_rows = 1 << 20;
/// A sheet adds its values before it rounds them, so a total is only near their sum. With less,
/// totals of whole numbers are missed; with more, samples pass for totals.
constexpr double tolerance = 0.01;
/// Among fewer rows, one row may well equal the sum of the others.
constexpr std::uint64_t many_other_rows = 10;

/// Beside a total may stand the mean, the count and the like. More would only cost time.
constexpr std::size_t most_rows_under = 6;

bool is_near(double amount, double sum) {
  return amount != 0 && std::abs(amount - sum) <= tolerance * std::abs(amount);
}

bool says_total(std::string_view text) {
  const std::string title = lowered(text);
  return std::ranges::any_of(std::array{"total", "sum", "gesamt"}, [&](const char* word) {
    return title.find(word) != std::string::npos;
  });
}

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
  if (under_first_.rows > most_rows || cells.rows() == 0) return;
  if (columns_.empty()) choose_columns(cells);
  std::size_t added = 0;
  if (!first_) first_ = row_at(cells, added++);
  // The last rows that have a target, from the bottom up.
  std::vector<std::size_t> ends;
  for (std::size_t row = cells.rows(); row-- > added && ends.size() <= most_rows_under;) {
    const auto is_missing = [&](std::size_t column) {
      return cells.is_missing(cells.values_of(row)[column]);
    };
    if (std::ranges::none_of(targets_, is_missing)) ends.push_back(row);
  }
  for (; !ends.empty(); ends.pop_back()) {
    add(cells, std::exchange(added, ends.back()), ends.back());
    const Row row = row_at(cells, ends.back());
    ++rows_under_last_;
    if (sums_above_.size() > most_rows_under) sums_above_.erase(sums_above_.begin());
    sums_above_.push_back(all_rows());
    // A row that says so may also be the total of the rows above a mean, a count and the like.
    const auto candidates = std::span(sums_above_).last(row.says_total ? sums_above_.size() : 1);
    const auto is_their_total = [&](const Sums& above) {
      return is_total(row, above) || is_grand_total(row, above);
    };
    if (std::ranges::none_of(candidates, is_their_total)) continue;
    last_ = row;
    rows_under_last_ = 0;
  }
  add(cells, added, cells.rows());
}

std::optional<std::uint64_t> TotalRow::line() const {
  if (!first_ || under_first_.rows > most_rows) return {};
  if (last_ && rows_under_last_ <= (last_->says_total ? most_rows_under : 0)) return last_->line;
  const bool leads = is_total(*first_, under_first_) || is_grand_total(*first_, under_first_);
  return leads && first_->says_total ? std::optional(first_->line) : std::nullopt;
}

void TotalRow::choose_columns(const Cells& cells) {
  const std::size_t rows = std::min<std::size_t>(cells.rows(), 16);
  const auto consider = [&](std::size_t column) {
    for (std::size_t row = 0; row < rows && columns_.size() < most_columns; ++row) {
      if (!std::isnan(cells.cell(cells.values_of(row)[column]).number))
        return columns_.push_back(column);
    }
  };
  consider(targets_.front());
  for (std::size_t column = 0; column < cells.columns; ++column) {
    if (column != targets_.front()) consider(column);
  }
}

TotalRow::Row TotalRow::row_at(const Cells& cells, std::size_t row) const {
  Row found{.line = cells.lines[row]};
  for (const double value : std::span(cells.values_of(row), cells.columns)) {
    const Cell cell = cells.cell(value);
    if (!std::isnan(cell.number)) continue;
    found.titled = true;
    found.says_total = found.says_total || says_total(cell.text);
  }
  for (std::size_t k = 0; k < columns_.size(); ++k)
    found.amounts.at(k) = amount_in(cells, row, columns_[k]);
  return found;
}

void TotalRow::add(const Cells& cells, std::size_t first, std::size_t last) {
  // Local arrays of a fixed size stay in registers.
  std::array<Sum, most_columns> sums = under_first_.columns;
  std::array<std::size_t, most_columns> columns{};
  columns.fill(targets_.front());
  std::ranges::copy(columns_, columns.begin());
  for (std::size_t row = first; row < last; ++row) {
#pragma GCC unroll 4
    for (std::size_t k = 0; k < most_columns; ++k) {
      const double amount = amount_in(cells, row, columns[k]);
      sums[k].sum += amount;
      sums[k].largest = std::max(sums[k].largest, std::abs(amount));
    }
  }
  under_first_ = {sums, under_first_.rows + last - first};
}

TotalRow::Sums TotalRow::all_rows() const {
  Sums all{under_first_.columns, under_first_.rows + 1};
  for (std::size_t k = 0; k < most_columns; ++k) {
    const double amount = first_.value().amounts.at(k);
    auto& [sum, largest] = all.columns.at(k);
    sum += amount;
    largest = std::max(largest, std::abs(amount));
  }
  return all;
}

bool TotalRow::is_total(const Row& row, const Sums& others) {
  std::size_t amounts = 0;
  std::size_t matches = 0;
  bool stands_out = false;
  for (std::size_t k = 0; k < most_columns; ++k) {
    const double amount = row.amounts.at(k);
    amounts += amount != 0 ? 1 : 0;
    if (!is_near(amount, others.columns.at(k).sum)) continue;
    ++matches;
    // Small counts, and values around zero, often equal their sum by chance.
    stands_out = stands_out || std::abs(amount) > 2 * others.columns.at(k).largest;
  }
  if (!stands_out || 2 * matches < amounts) return false;
  // It takes two of three further signs: a second sum, many other rows, and a title.
  const bool many_rows = others.rows >= many_other_rows;
  return matches > 1 ? row.titled || many_rows : row.titled && many_rows && amounts == 1;
}

// With subtotals among the other rows, each amount is in their sum twice. The largest of a few
// cities may be half the sum of the others too, so this takes every sign.
bool TotalRow::is_grand_total(const Row& row, const Sums& others) {
  std::size_t matches = 0;
  for (std::size_t k = 0; k < most_columns; ++k) {
    const auto [sum, largest] = others.columns.at(k);
    matches +=
        is_near(row.amounts.at(k), sum / 2) && std::abs(row.amounts.at(k)) >= largest ? 1 : 0;
  }
  const std::size_t amounts = most_columns - std::ranges::count(row.amounts, 0.0);
  return (matches > 1 || (matches == 1 && amounts == 1)) && row.says_total &&
         others.rows >= many_other_rows;
}

}  // namespace fitlet::data
