#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "fitlet/sparse.hpp"
#include "runtime/aligned.hpp"
#include "runtime/context.hpp"

namespace fitlet::linalg {

/// Sparse rows that own their values, which are not first written as zeros.
struct SparseRows {
  SparseRows(std::size_t rows, std::size_t column_count, std::size_t entries)
      : row_starts(rows + 1, 0), indices(entries), values(entries), columns(column_count) {}

  operator SparseView() const { return {row_starts, indices, values, columns}; }

  runtime::UnsetVector<std::int64_t> row_starts;
  runtime::UnsetVector<std::int32_t> indices;
  runtime::UnsetVector<double> values;
  std::size_t columns;
};

[[nodiscard]] inline std::size_t entries_of(const SparseView& x) {
  return static_cast<std::size_t>(x.row_starts.back() - x.row_starts.front());
}

[[nodiscard]] SparseRows copy_of(const SparseView& x);
[[nodiscard]] SparseRows transposed(const SparseView& x);

/// Puts nearby rows of one length together, so that loops over them end predictably. Row i of the
/// result is row origins[i] of `x`.
[[nodiscard]] SparseRows grouped_by_length(const SparseView& x, std::vector<std::size_t>& origins,
                                           const runtime::Context& context);

}  // namespace fitlet::linalg
