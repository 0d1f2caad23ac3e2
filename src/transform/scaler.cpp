#include "fitlet/scaler.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "fitlet/error.hpp"
#include "fitlet/usual_scaling.hpp"
#include "linalg/dense.hpp"
#include "linalg/product.hpp"
#include "linalg/rows.hpp"
#include "linalg/samples.hpp"
#include "platform/memory.hpp"
#include "runtime/threads.hpp"
#include "transform/scaling.hpp"

namespace fitlet {
namespace {

/// Rows of any length are text from this width on. With fewer, tables that only come in a sparse
/// format would go unscaled; with more, small vocabularies would be standardised.
constexpr std::size_t least_text_features = 1000;

/// How far from 1 the length of a normalised row may be. With less, a file with three digits a
/// value would not pass; with much more, tables would.
constexpr double length_rounding = 0.01;

/// With fewer columns each, members would mostly read the same cache lines; with more, a narrow
/// table would have few threads.
constexpr std::size_t least_columns_to_share = 4;

[[noreturn]] void refuse_feature(std::size_t column, std::size_t columns, double value) {
  throw InvalidInput(fmt::format("feature {} of {} is {}, expected a finite number within +-{}",
                                 column + 1, columns, value, linalg::largest_value));
}

runtime::Context team_to_scale(const Samples& x, const runtime::Context& context) {
  return context.for_work(linalg::pass_cost * static_cast<double>(x.rows() * x.columns()));
}

/// Returns a Total for each column, after add(total, column, value, weight) for each value that `x`
/// stores in a row of weight above 0. A team shares out the columns of dense rows, so that each
/// total still takes its values in order.
template <class Total, class Add>
std::vector<Total> column_totals(const Samples& x, std::span<const double> weights,
                                 const runtime::Context& context, const Add& add) {
  const auto for_each_row = [&](const auto& visit) {
    for (std::size_t row = 0; row < x.rows(); ++row) {
      const double weight = weights.empty() ? 1.0 : weights[row];
      if (weight != 0.0) visit(row, weight);
    }
  };
  std::vector<Total> totals(x.columns());
  if (const SparseView* sparse = x.sparse()) {
    for_each_row([&](std::size_t row, double weight) {
      const auto [indices, values] = linalg::sparse_row(*sparse, row);
      for (std::size_t entry = 0; entry < values.size(); ++entry) {
        const auto column = static_cast<std::size_t>(indices[entry]);
        if (column >= totals.size()) refuse_feature(column, totals.size(), values[entry]);
        add(totals[column], column, values[entry], weight);
      }
    });
    return totals;
  }
  const MatrixView dense = *x.dense();
  const runtime::Context team =
      team_to_scale(x, context).at_most(x.columns() / least_columns_to_share);
  runtime::for_each_share(x.columns(), team, [&](std::size_t first, std::size_t end, std::size_t) {
    // Neighbours in `totals` would share cache lines.
    runtime::AlignedVector<Total> own(end - first);
    for_each_row([&](std::size_t row, double weight) {
      dense.visit_row(row, [&](const auto* value) {
        for (std::size_t column = first; column < end; ++column) {
          add(own[column - first], column,
              value[static_cast<std::ptrdiff_t>(column) * dense.column_stride()], weight);
        }
      });
    });
    std::ranges::copy(own, totals.data() + first);
  });
  return totals;
}

struct Spread {
  /// The weight of the rows that store a value.
  double stored = 0.0;
  double sum = 0.0;
  double low = std::numeric_limits<double>::infinity();
  double high = -std::numeric_limits<double>::infinity();
};

/// Whether each row that is not empty has length 1, in the Euclidean or the L1 norm, as tf-idf
/// does.
bool has_unit_rows(const SparseView& x) {
  for (std::size_t row = 0; row + 1 < x.row_starts.size(); ++row) {
    double sum = 0;
    double squares = 0;
    for (auto at = x.row_starts[row]; at < x.row_starts[row + 1]; ++at) {
      const double value = x.values[static_cast<std::size_t>(at)];
      sum += std::fabs(value);
      squares += value * value;
    }
    if (sum > 0 && std::min(std::fabs(sum - 1), std::fabs(squares - 1)) > length_rounding)
      return false;
  }
  return true;
}

}  // namespace

Scaling usual_svm_scaling(const Samples& x) {
  const bool text =
      x.sparse() != nullptr &&
      std::ranges::all_of(x.sparse()->values, [](double value) { return std::fabs(value) <= 1; }) &&
      (x.columns() >= least_text_features || has_unit_rows(*x.sparse()));
  return text ? Scaling::none : Scaling::standard;
}

Scaler Scaler::fit(const Samples& x, Scaling scaling, std::span<const double> weights) {
  return transform::fit_scaler(x, scaling, weights, {});
}

Scaler transform::fit_scaler(const Samples& x, Scaling scaling, std::span<const double> weights,
                             const runtime::Context& context) {
  if (scaling == Scaling::none) return {};
  if (!weights.empty() && weights.size() != x.rows()) {
    throw InvalidInput(
        fmt::format("X has {} rows, but sample_weight has {}", x.rows(), weights.size()));
  }
  const double rows = weights.empty() ? static_cast<double>(x.rows())
                                      : std::accumulate(weights.begin(), weights.end(), 0.0);
  if (!(rows > 0)) throw InvalidInput("a scaler needs at least one row of weight above zero");
  const std::size_t columns = x.columns();

  platform::require_memory(static_cast<double>(columns) * (sizeof(Spread) + 2 * sizeof(double)),
                           fmt::format("a scaler for {} features", columns),
                           "number the features without gaps, or do not scale");
  const auto spreads = column_totals<Spread>(
      x, weights, context, [](Spread& spread, std::size_t, double value, double weight) {
        spread = {spread.stored + weight, spread.sum + weight * value, std::min(spread.low, value),
                  std::max(spread.high, value)};
      });
  for (std::size_t column = 0; column < columns; ++column) {
    const auto& [stored, sum, low, high] = spreads[column];
    if (low < -linalg::largest_value) refuse_feature(column, columns, low);
    if (high > linalg::largest_value) refuse_feature(column, columns, high);
    if (std::isnan(sum)) refuse_feature(column, columns, sum);
  }

  Scaler scaler{scaling, std::vector<double>(columns), std::vector<double>(columns)};
  if (scaling == Scaling::standard) {
    for (std::size_t column = 0; column < columns; ++column) {
      scaler.offset[column] = spreads[column].sum / rows;
    }
    scaler.scale = column_totals<double>(
        x, weights, context, [&](double& squares, std::size_t column, double value, double weight) {
          squares += weight * (value - scaler.offset[column]) * (value - scaler.offset[column]);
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

// ((x - a) / s - b) / t = (x - (a + b s)) / (s t).
// w (x - offset) / scale is (w / scale) x - (w / scale) offset.
void Scaler::fold_into(std::span<double> weights, double& intercept) const {
  for (std::size_t j = 0; j < scale.size(); ++j) {
    weights[j] /= scale[j];
    intercept -= weights[j] * offset[j];
  }
}

Scaler Scaler::followed_by(Scaler next) const {
  if (next.scaling == Scaling::none) return *this;
  if (scaling == Scaling::none) return next;
  if (next.scale.size() != scale.size()) {
    throw InvalidInput(fmt::format("a scaler of {} features cannot follow one of {}",
                                   next.scale.size(), scale.size()));
  }
  for (std::size_t feature = 0; feature < scale.size(); ++feature) {
    next.offset[feature] = offset[feature] + next.offset[feature] * scale[feature];
    next.scale[feature] *= scale[feature];
  }
  return next;
}

void Scaler::apply(SampleMatrix& x) const { transform::apply_scaler(*this, x, {}); }

void transform::apply_scaler(const Scaler& scaler, SampleMatrix& x,
                             const runtime::Context& context) {
  const auto& [scaling, offset, scale] = scaler;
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
  runtime::for_each_share(dense.rows(), team_to_scale(dense, context),
                          [&](std::size_t row, std::size_t end, std::size_t) {
                            for (; row < end; ++row) {
                              const std::span<double> values = dense.row(row);
                              for (std::size_t column = 0; column < values.size(); ++column) {
                                values[column] = (values[column] - offset[column]) / scale[column];
                              }
                            }
                          });
}

}  // namespace fitlet
