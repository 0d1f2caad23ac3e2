#pragma once

#include <cstddef>
#include <limits>
#include <span>

#include "fitlet/ledger.hpp"
#include "fitlet/schema.hpp"

// The arithmetic of RowSums.
namespace fitlet::pipeline {

/// In a list of where things go, one that is dropped.
inline constexpr std::size_t dropped = std::numeric_limits<std::size_t>::max();

/// Those of no rows. Numbered features have neither gaps nor categories, and get no sums.
[[nodiscard]] RowSums blank_sums(const Schema& schema);

/// One encoded row. Its missing cells are at `gaps`, and are 0 in `x`.
struct TalliedRow {
  std::span<const double> x;
  std::span<const std::size_t> gaps;
  std::span<const double> y;
  double weight;
};

void add_row(RowSums& sums, const TalliedRow& row, Task task);

void add(RowSums& sums, const RowSums& more);

/// A sum that cancels becomes exactly 0, since what rounding leaves would tell of the rows.
void subtract(RowSums& sums, const RowSums& less);

/// Moves value k to places[k] among `size` values, of which the new ones are 0.
void rearrange(std::vector<double>& values, std::size_t size, std::span<const std::size_t> places);

}  // namespace fitlet::pipeline
