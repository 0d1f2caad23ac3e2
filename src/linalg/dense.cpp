#include "linalg/dense.hpp"

#include <fmt/format.h>

#include <vector>

#include "linalg/samples.hpp"
#include "platform/memory.hpp"

namespace fitlet::linalg {

Matrix dense_rows(const SparseView& x, std::size_t first, std::size_t count) {
  platform::require_memory(
      static_cast<double>(count) * static_cast<double>(x.columns()) * sizeof(double),
      fmt::format("{} dense rows of {} features", count, x.columns()),
      "use fewer features, or a learner and a scaling that keep rows sparse");
  Matrix dense = Matrix::unset(count, x.columns());
  const std::vector<double> no_shift(x.columns());
  load_samples(x, first, no_shift.data(), {dense.values().data(), count, x.columns(), x.columns()});
  return dense;
}

Matrix& make_dense(SampleMatrix& x) {
  if (const auto* sparse = std::get_if<SparseMatrix>(&x))
    x = dense_rows(*sparse, 0, sparse->rows());
  return std::get<Matrix>(x);
}

}  // namespace fitlet::linalg
