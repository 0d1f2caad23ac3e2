#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace fitlet {

/// Compressed sparse rows that the caller owns. Row r holds the entries from row_starts[r] up to
/// row_starts[r + 1], with 0-based column indices in increasing order.
struct SparseView {
  std::span<const std::int64_t> row_starts;
  std::span<const std::int32_t> indices;
  std::span<const double> values;
  std::size_t column_count = 0;

  [[nodiscard]] std::size_t rows() const { return row_starts.empty() ? 0 : row_starts.size() - 1; }
  [[nodiscard]] std::size_t columns() const { return column_count; }
};

/// Compressed sparse rows that own their values.
struct SparseMatrix {
  std::vector<std::int64_t> row_starts{0};
  std::vector<std::int32_t> indices;
  std::vector<double> values;
  std::size_t column_count = 0;

  [[nodiscard]] std::size_t rows() const { return row_starts.size() - 1; }
  [[nodiscard]] std::size_t columns() const { return column_count; }

  operator SparseView() const { return {row_starts, indices, values, column_count}; }
  bool operator==(const SparseMatrix&) const = default;
};

}  // namespace fitlet
