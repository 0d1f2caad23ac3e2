#include "data/slips.hpp"

#include <cmath>
#include <vector>

namespace fitlet::data {
namespace {

struct SlipCount {
  std::size_t good = 0;
  std::size_t bad = 0;

  /// About a tenth. With fewer, a noisy line could not start a model; with more, a column of mixed
  /// codes would lose its texts as slips.
  [[nodiscard]] bool few_are_bad() const { return bad < good && bad <= 1 + good / 10; }
};

/// Text where a number may have been meant.
bool is_stray(Cell cell, std::size_t column, const Findings& asked) {
  if (cell.text.empty() || !std::isnan(cell.number) || cell.is_quoted_mark()) return false;
  const bool label_list = asked.heading.sparse && cell.text.find(',') != std::string_view::npos;
  const bool label = asked.task == Task::classify && column == asked.targets.front();
  return !label_list && !label && !asked.profiles[column].categorical &&
         asked.heading.type(column) != ColumnType::category;
}

}  // namespace

void hide_slips(std::span<Cells> top, const Findings& asked) {
  SlipCount lines;
  std::vector<SlipCount> columns(asked.heading.columns());
  for (const Cells& cells : top) {
    lines.good += cells.rows();
    lines.bad += cells.faults.size();
    for (std::size_t at = 0; at < cells.rows() * cells.columns; ++at) {
      const Cell cell = cells.cell(cells.values[at]);
      const std::size_t column = at % cells.columns;
      columns[column].good += std::isnan(cell.number) ? 0 : 1;
      columns[column].bad += is_stray(cell, column, asked) ? 1 : 0;
    }
  }
  for (Cells& cells : top) {
    if (lines.few_are_bad()) cells.faults.clear();
    for (std::size_t at = 0; at < cells.rows() * cells.columns; ++at) {
      const Cell cell = cells.cell(cells.values[at]);
      const std::size_t column = at % cells.columns;
      const bool slip = (is_stray(cell, column, asked) && columns[column].few_are_bad()) ||
                        (asked.profiles[column].weight && (cell.missing() || cell.number < 0));
      // A row without a target counts for nothing.
      if (slip) cells.values[at - column + asked.targets.front()] = no_number;
    }
  }
}

}  // namespace fitlet::data
