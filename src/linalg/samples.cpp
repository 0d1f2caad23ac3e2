#include "linalg/samples.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>

#include "fitlet/error.hpp"
#include "linalg/rows.hpp"
#include "linalg/sparse_products.hpp"
#include "runtime/threads.hpp"

namespace fitlet::linalg {

void require_columns(const Samples& x, std::size_t columns) {
  if (x.columns() == columns) return;
  throw InvalidInput(
      fmt::format("X has {} features, but the model expects {}", x.columns(), columns));
}

void require_valid_samples(const Samples& x, std::string_view name,
                           const runtime::Context& context) {
  if (x.dense() != nullptr) return require_valid_values(*x.dense(), name, context);
  const SparseView& sparse = *x.sparse();
  if (sparse.rows() == 0) return;
  if (sparse.row_starts.front() < 0 || !never_falls(sparse.row_starts) ||
      sparse.row_starts.back() > std::ssize(sparse.indices) ||
      sparse.indices.size() != sparse.values.size()) {
    throw InvalidInput(fmt::format("the row starts of {} do not match its entries", name));
  }
  // Reading an index and a value takes about as long as this many multiply-adds.
  constexpr double work_per_entry = 12;
  std::atomic<bool> valid = true;
  runtime::for_each_share(
      sparse.rows(), context.for_work(work_per_entry * static_cast<double>(sparse.values.size())),
      [&](std::size_t first, std::size_t end, std::size_t /*member*/) {
        if (!valid_entries(slice_rows(sparse, first, end))) valid = false;
      });
  for (std::size_t row = 0; !valid && row < sparse.rows(); ++row) {
    const auto [indices, values] = sparse_row(sparse, row);
    std::int64_t previous = -1;
    for (std::size_t at = 0; at < indices.size(); previous = indices[at++]) {
      if (indices[at] <= previous || static_cast<std::size_t>(indices[at]) >= sparse.columns()) {
        throw InvalidInput(
            fmt::format("row {} of {} has column index {}; indices must increase and be below {}",
                        row, name, indices[at], sparse.columns()));
      }
      if (!(std::fabs(values[at]) <= largest_value)) {
        refuse_value(fmt::format("{}[{}, {}]", name, row, indices[at]), values[at]);
      }
    }
  }
}

bool load_samples(const Samples& x, std::size_t first, const double* shift, const Block& out) {
  if (x.dense() != nullptr) {
    return load_rows(x.dense()->slice_rows(first, out.rows), shift, out.data, out.stride);
  }
  for (std::size_t row = 0; row < out.rows; ++row) {
    std::transform(shift, shift + x.columns(), out.row(row), [](double by) { return 0.0 - by; });
    sparse_row(*x.sparse(), first + row).add_to(out.row(row), 1.0);
  }
  return true;
}

}  // namespace fitlet::linalg
