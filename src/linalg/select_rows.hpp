#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "fitlet/samples.hpp"
#include "runtime/context.hpp"

// Lists of row numbers, and copies of the rows that they name.
namespace fitlet::linalg {

/// The number of a row of some data.
using RowIndex = std::uint32_t;

/// The numbers from `first` up to `last`.
[[nodiscard]] std::vector<RowIndex> row_range(std::size_t first, std::size_t last);

/// How many of the first rows are consecutive.
inline std::size_t run_length(std::span<const RowIndex> rows) {
  std::size_t run = 1;
  while (run < rows.size() && rows[run] == rows.front() + run) ++run;
  return run;
}

/// The part of `all` that is block number `index`, for blocks of `size`.
template <class T>
std::span<T> block_of(std::span<T> all, std::size_t index, std::size_t size) {
  return all.subspan(index * size, std::min(size, all.size() - index * size));
}

/// A copy of some rows, dense or sparse as `x` is.
[[nodiscard]] SampleMatrix select_rows(const Samples& x, std::span<const RowIndex> rows,
                                       const runtime::Context& context = {});

/// A matrix without rows takes the columns of `more`.
void append_rows(const Matrix& more, Matrix& rows);

/// Writes a row of `x`, which must be well formed, with its zeros. Throws InvalidInput if a dense
/// value is not valid.
void read_row(const Samples& x, std::size_t row, std::span<double> out);

}  // namespace fitlet::linalg
