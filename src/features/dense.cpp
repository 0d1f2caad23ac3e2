#include "features/dense.hpp"

#include <fmt/core.h>

#include "compute/memory.hpp"

namespace fitlet::features {

Matrix dense_rows(const SparseView& x, std::size_t first, std::size_t count) {
  compute::require_memory(
      static_cast<double>(count) * static_cast<double>(x.columns()) * sizeof(double),
      fmt::format("{} dense rows of {} features", count, x.columns()),
      "use fewer features, or a learner and a scaling that keep rows sparse");
  Matrix dense(count, x.columns());
  for (std::size_t row = 0; row < count; ++row) {
    const auto end = static_cast<std::size_t>(x.row_starts[first + row + 1]);
    for (auto entry = static_cast<std::size_t>(x.row_starts[first + row]); entry < end; ++entry) {
      dense(row, static_cast<std::size_t>(x.indices[entry])) = x.values[entry];
    }
  }
  return dense;
}

Matrix& make_dense(SampleMatrix& x) {
  if (const auto* sparse = std::get_if<SparseMatrix>(&x))
    x = dense_rows(*sparse, 0, sparse->rows());
  return std::get<Matrix>(x);
}

}  // namespace fitlet::features
