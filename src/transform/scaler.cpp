#include "fitlet/scaler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>

#include "fitlet/error.hpp"
#include "linalg/dense.hpp"
#include "linalg/rows.hpp"
#include "platform/memory.hpp"

namespace fitlet {
namespace {

/// Calls visit(column, value) for each value that `x` stores.
template <class Visit>
void for_each_value(const Samples& x, const Visit& visit) {
  if (const SparseView* sparse = x.sparse()) {
    for (auto entry = static_cast<std::size_t>(sparse->row_starts.front());
         entry < static_cast<std::size_t>(sparse->row_starts.back()); ++entry) {
      visit(static_cast<std::size_t>(sparse->indices[entry]), sparse->values[entry]);
    }
    return;
  }
  const MatrixView dense = *x.dense();
  for (std::size_t row = 0; row < dense.rows(); ++row) {
    dense.visit_row(row, [&](const auto* value) {
      for (std::size_t column = 0; column < dense.columns(); ++column) {
        visit(column, value[static_cast<std::ptrdiff_t>(column) * dense.column_stride()]);
      }
    });
  }
}

struct Spread {
  double stored = 0.0;
  double sum = 0.0;
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
};

}  // namespace

Scaler Scaler::fit(const Samples& x, Scaling scaling) {
  if (scaling == Scaling::none) return {};
  if (x.rows() == 0) throw InvalidInput("a scaler needs at least one row");
  const std::size_t columns = x.columns();
  const auto rows = static_cast<double>(x.rows());

  platform::require_memory(static_cast<double>(columns) * (sizeof(Spread) + 2 * sizeof(double)),
                           fmt::format("a scaler for {} features", columns),
                           "number the features without gaps, or do not scale");
  std::vector<Spread> spreads(columns);
  for_each_value(x, [&](std::size_t column, double value) {
    if (column >= columns || !(std::fabs(value) <= linalg::largest_value)) {
      throw InvalidInput(fmt::format("feature {} of {} is {}, expected a finite number within +-{}",
                                     column + 1, columns, value, linalg::largest_value));
    }
    Spread& spread = spreads[column];
    spread = {spread.stored + 1, spread.sum + value, std::min(spread.low, value),
              std::max(spread.high, value)};
  });

  Scaler scaler{scaling, std::vector<double>(columns), std::vector<double>(columns)};
  if (scaling == Scaling::standard) {
    for (std::size_t column = 0; column < columns; ++column) {
      scaler.offset[column] = spreads[column].sum / rows;
    }
    for_each_value(x, [&](std::size_t column, double value) {
      scaler.scale[column] += (value - scaler.offset[column]) * (value - scaler.offset[column]);
    });
  }
  for (std::size_t column = 0; column < columns; ++column) {
    const Spread& spread = spreads[column];
    const double zeros = rows - spread.stored;
    const double low = zeros > 0 ? std::min(spread.low, 0.0) : spread.low;
    const double high = zeros > 0 ? std::max(spread.high, 0.0) : spread.high;
    double& offset = scaler.offset[column];
    double& scale = scaler.scale[column];
    if (scaling == Scaling::standard) {
      scale = std::sqrt((scale + zeros * offset * offset) / rows);
      if (x.sparse() != nullptr) offset = 0.0;
    } else {
      scale = high - low;
      offset = low;
    }
    // The mean of a constant can be off by rounding, which must not pass for a variance.
    if (low == high || scale == 0.0) scale = 1.0;
  }
  return scaler;
}

void Scaler::apply(SampleMatrix& x) const {
  if (scaling == Scaling::none) return;
  if (Samples(x).columns() != scale.size()) {
    throw InvalidInput(fmt::format("the rows have {} features, but the scaler has {}",
                                   Samples(x).columns(), scale.size()));
  }
  auto* const sparse = std::get_if<SparseMatrix>(&x);
  if (sparse != nullptr && std::ranges::all_of(offset, [](double value) { return value == 0.0; })) {
    for (std::size_t entry = 0; entry < sparse->values.size(); ++entry) {
      sparse->values[entry] /= scale.at(static_cast<std::size_t>(sparse->indices[entry]));
    }
    return;
  }
  Matrix& dense = linalg::make_dense(x);
  for (std::size_t row = 0; row < dense.rows(); ++row) {
    const std::span<double> values = dense.row(row);
    for (std::size_t column = 0; column < values.size(); ++column) {
      values[column] = (values[column] - offset[column]) / scale[column];
    }
  }
}

}  // namespace fitlet
