#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "fitlet/samples.hpp"
#include "linalg/product.hpp"
#include "runtime/context.hpp"

namespace fitlet::linalg {

/// The entries of one sparse row.
struct SparseRow {
  std::span<const std::int32_t> indices;
  std::span<const double> values;

  [[nodiscard]] double dot(const double* dense) const {
    double even = 0.0;
    double odd = 0.0;
    std::size_t at = 0;
    for (; at + 1 < indices.size(); at += 2) {
      even += dense[indices[at]] * values[at];
      odd += dense[indices[at + 1]] * values[at + 1];
    }
    return even + odd + (at < indices.size() ? dense[indices[at]] * values[at] : 0.0);
  }

  /// dense += scale * this row.
  void add_to(double* dense, double scale) const {
    for (std::size_t at = 0; at < indices.size(); ++at) dense[indices[at]] += scale * values[at];
  }

  [[nodiscard]] SparseRow first(std::size_t count) const {
    return {indices.first(count), values.first(count)};
  }
};

inline SparseRow sparse_row(const SparseView& x, std::size_t row) {
  const auto first = static_cast<std::size_t>(x.row_starts[row]);
  const auto count = static_cast<std::size_t>(x.row_starts[row + 1]) - first;
  return {x.indices.subspan(first, count), x.values.subspan(first, count)};
}

inline SparseView slice_rows(SparseView x, std::size_t first, std::size_t end) {
  x.row_starts = x.row_starts.subspan(first, end - first + 1);
  return x;
}

inline Samples slice_samples(const Samples& x, std::size_t first, std::size_t count) {
  if (x.dense() != nullptr) return x.dense()->slice_rows(first, count);
  return slice_rows(*x.sparse(), first, first + count);
}

/// Throws InvalidInput unless `x` has the columns that a model expects.
void require_columns(const Samples& x, std::size_t columns);

/// require_valid_values for either kind; sparse rows must also be well formed.
void require_valid_samples(const Samples& x, std::string_view name,
                           const runtime::Context& context = {});

/// load_rows for either kind, of out.rows rows from `first`. Sparse rows must be valid.
bool load_samples(const Samples& x, std::size_t first, const double* shift, const Block& out);

}  // namespace fitlet::linalg
