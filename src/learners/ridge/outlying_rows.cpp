#include "learners/ridge/outlying_rows.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/samples.hpp"

namespace fitlet::ridge {
namespace {

/// How far outside the others' range a cell must lie, in lengths of that range. With less, the tail
/// of a skewed column would count; with more, -9999 would pass among temperatures.
constexpr double least_distance = 30.0;

/// Fewer rows than this show no range to be outside of.
constexpr std::size_t least_rows = 10;

/// The two highest values of a column, and the row of the highest.
struct Top {
  double first = -HUGE_VAL;
  double second = -HUGE_VAL;
  std::size_t row = 0;

  void note(double value, std::size_t its_row) {
    if (value > first) row = its_row;
    second = std::max(second, std::min(first, value));
    first = std::max(first, value);
  }
};

struct Extremes {
  Top high;
  /// Of the negated values.
  Top low;
  std::size_t cells = 0;

  void note(double value, std::size_t row) {
    high.note(value, row);
    low.note(-value, row);
    ++cells;
  }
};

}  // namespace

std::vector<std::size_t> outlying_rows(const Batch& batch) {
  const FeatureRows& x = batch.x;
  std::vector<Extremes> columns(x.features());
  std::size_t rows = 0;
  for (std::size_t row = 0; row < batch.rows(); ++row) rows += batch.weight(row) > 0.0 ? 1 : 0;
  if (rows < least_rows) return {};
  if (x.sparse() == nullptr) {
    batch.visit_rows(0, runtime::Context(),
                     [&](std::size_t row, const double* cells, const double* /*y*/) {
                       if (batch.weight(row) == 0.0) return;
                       for (std::size_t j = 0; j < columns.size(); ++j)
                         columns[j].note(cells[j], row);
                     });
  } else {
    for (std::size_t row = 0; row < batch.rows(); ++row) {
      if (batch.weight(row) == 0.0) continue;
      const auto [indices, values] = linalg::sparse_row(*x.sparse(), row);
      for (std::size_t k = 0; k < values.size(); ++k) columns[indices[k]].note(values[k], row);
    }
  }

  const std::size_t no_row = batch.rows();
  std::vector<std::size_t> found;
  for (Extremes& column : columns) {
    // Two of a sparse column's zeros say as much as all of them.
    for (int zeros = 0; zeros < 2 && column.cells < rows; ++zeros) column.note(0.0, no_row);
    const double range = column.high.second + column.low.second;
    for (const Top& top : {column.high, column.low}) {
      if (range > 0.0 && top.first - top.second > least_distance * range && top.row != no_row)
        found.push_back(top.row);
    }
  }
  return found;
}

}  // namespace fitlet::ridge
