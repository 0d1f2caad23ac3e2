#include "learners/ridge/wild_cells.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "fitlet/error.hpp"
#include "linalg/vectors.hpp"

namespace fitlet::ridge {
namespace {

/// A wild cell is at least this large, and this many times the ordinary values of its column. Just
/// below it, the weights keep about seven digits. A higher value would let through rows that cost
/// more; a lower one would refuse data with heavy tails.
constexpr double wild_ratio = 1e9;

/// Cells within this factor of their column's largest do not count among its ordinary values. It
/// must be below wild_ratio, and high enough that different fill values fall together.
constexpr double outlier_band = 1e6;

/// What the ordinary values of a column are like.
struct ColumnScale {
  /// Their size, or 0 if there are none.
  double size = 0.0;
  /// If they are all equal, they say nothing that a wild cell could hide.
  bool varies = false;

  [[nodiscard]] bool finds_wild(double value) const {
    return varies && std::fabs(value) >= wild_ratio * std::max(size, 1.0);
  }
};

ColumnScale learned_scale(const Estimate& estimate, std::size_t feature) {
  if (estimate.arrays.information.empty() || !(estimate.weight_sum > 0.0)) return {};
  // A sum of squares this far below the penalty is rounding, or has no say in the weights.
  constexpr double least_squares_per_penalty = 1e-9;
  const double squares =
      std::max(0.0, estimate.arrays.information[feature] - estimate.penalty[feature]);
  return {std::fabs(estimate.arrays.mean_high[feature]) + std::sqrt(squares / estimate.weight_sum),
          squares > least_squares_per_penalty * estimate.penalty[feature]};
}

/// The first two features whose cell is_wild(feature), if there are two.
template <class IsWild>
std::optional<std::pair<std::size_t, std::size_t>> two_wild_cells(const double* x,
                                                                  std::size_t features,
                                                                  const IsWild& is_wild) {
  std::optional<std::size_t> first;
  for (std::size_t j = 0; j < features; ++j) {
    if (std::fabs(x[j]) < wild_ratio || !is_wild(j)) continue;
    if (first) return std::pair(*first, j);
    first = j;
  }
  return std::nullopt;
}

[[noreturn]] void refuse(std::string_view row, const double* x,
                         std::pair<std::size_t, std::size_t> cells) {
  throw InvalidInput(fmt::format(
      "{} has several wild cells: feature {} is {:g} and feature {} is {:g} (all counted from 0), "
      "over 1e9 times the other values there, which rounding would wipe out\n"
      "  hint: if they mark missing values, fill them in or remove the row",
      row, cells.first, x[cells.first], cells.second, x[cells.second]));
}

/// Reads the whole batch, which also checks its values.
bool has_row_with_two_large_cells(const Batch& batch) {
  const MatrixView* const dense = batch.x.dense();
  // Plain rows are read in place. A small sum of squares also shows that every value is valid.
  if (dense != nullptr && dense->type() == ElementType::float64 && dense->column_stride() == 1 &&
      std::cmp_equal(dense->row_stride(), dense->columns())) {
    const auto* const values =
        dense->visit_row(0, [](const auto* start) -> const void* { return start; });
    if (!may_hold_wild_cells(
            {static_cast<const double*>(values), dense->rows() * dense->columns()}))
      return false;
  }
  const std::size_t n = batch.x.features();
  const std::size_t run = std::min(batch.x.run(), batch.rows());
  const std::vector<double> no_shift(n);
  PaddedMatrix rows(run, n);
  for (std::size_t first = 0; first < batch.rows(); first += run) {
    const std::size_t count = std::min(run, batch.rows() - first);
    batch.x.load(first, no_shift.data(), rows.block().part(0, 0, count, n));
    if (!may_hold_wild_cells({rows.row(0), count * rows.stride()})) continue;
    for (std::size_t i = 0; i < count; ++i) {
      if (two_wild_cells(rows.row(i), n, [](std::size_t) { return true; })) return true;
    }
  }
  return false;
}

/// Calls visit(row, x) for the rows that have weight.
template <class Visit>
void visit_features(const Batch& batch, const Visit& visit) {
  batch.visit_rows(0, runtime::Context(),
                   [&](std::size_t row, const double* x, const double* /*y*/) {
                     if (batch.weight(row) > 0.0) visit(row, x);
                   });
}

std::vector<ColumnScale> scales_with(const Estimate& estimate, const Batch& batch) {
  struct Tally {
    double largest = 0.0;
    double least_ordinary = HUGE_VAL;
    double most_ordinary = -HUGE_VAL;
    /// The ordinary cells, less the others.
    double majority = 0.0;
  };
  const std::size_t n = estimate.features();
  std::vector<Tally> tallies(n);
  visit_features(batch, [&](std::size_t /*row*/, const double* x) {
    for (std::size_t j = 0; j < n; ++j)
      tallies[j].largest = std::max(tallies[j].largest, std::fabs(x[j]));
  });
  visit_features(batch, [&](std::size_t /*row*/, const double* x) {
    for (std::size_t j = 0; j < n; ++j) {
      Tally& tally = tallies[j];
      const bool ordinary = outlier_band * std::fabs(x[j]) < tally.largest;
      tally.majority += ordinary ? 1.0 : -1.0;
      if (!ordinary) continue;
      tally.least_ordinary = std::min(tally.least_ordinary, x[j]);
      tally.most_ordinary = std::max(tally.most_ordinary, x[j]);
    }
  });
  std::vector<ColumnScale> scales(n);
  for (std::size_t j = 0; j < n; ++j) {
    const Tally& tally = tallies[j];
    ColumnScale& scale = scales[j] = learned_scale(estimate, j);
    scale.size = std::max({scale.size, -tally.least_ordinary, tally.most_ordinary});
    // Where most cells are large, as timestamps are, the small ones are the odd ones.
    scale.varies |= tally.least_ordinary < tally.most_ordinary && tally.majority > 0.0;
  }
  return scales;
}

}  // namespace

bool may_hold_wild_cells(std::span<const double> values) {
  return !(linalg::dot(values.data(), values.data(), values.size()) < 2 * wild_ratio * wild_ratio);
}

void require_learnable(const Estimate& estimate, const Batch& batch, std::uint64_t rows_before) {
  // Random features are never large.
  if (batch.accepted || estimate.options.random_features != 0) return batch.x.require_valid();
  if (!has_row_with_two_large_cells(batch)) return;
  const std::vector<ColumnScale> scales = scales_with(estimate, batch);
  visit_features(batch, [&](std::size_t row, const double* x) {
    const auto cells = two_wild_cells(x, estimate.features(),
                                      [&](std::size_t j) { return scales[j].finds_wild(x[j]); });
    if (!cells) return;
    refuse(rows_before == 0 ? fmt::format("row {}", row)
                            : fmt::format("row {} (row {} of this block)", rows_before + row, row),
           x, *cells);
  });
}

void require_learnable(const Estimate& estimate, const double* x) {
  const auto cells = two_wild_cells(x, estimate.features(), [&](std::size_t j) {
    return learned_scale(estimate, j).finds_wild(x[j]);
  });
  if (cells) refuse(fmt::format("row {}", estimate.rows_seen), x, *cells);
}

}  // namespace fitlet::ridge
