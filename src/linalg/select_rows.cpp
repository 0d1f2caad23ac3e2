#include "linalg/select_rows.hpp"

#include <cmath>
#include <numeric>

#include "linalg/rows.hpp"
#include "linalg/samples.hpp"
#include "runtime/threads.hpp"

namespace fitlet::linalg {

std::vector<RowIndex> row_range(std::size_t first, std::size_t last) {
  std::vector<RowIndex> rows(last - first);
  std::iota(rows.begin(), rows.end(), static_cast<RowIndex>(first));
  return rows;
}

SampleMatrix select_rows(const Samples& x, std::span<const RowIndex> rows,
                         const runtime::Context& context) {
  if (const MatrixView* dense = x.dense()) {
    Matrix copy = Matrix::unset(rows.size(), x.columns());
    const std::vector<double> no_shift(x.columns());
    // Copying a value to a fresh page takes about as long as this many multiply-adds.
    constexpr double copy_cost = 16;
    const runtime::Context team =
        context.for_work(copy_cost * static_cast<double>(copy.values().size()));
    runtime::for_each_share(rows.size(), team,
                            [&](std::size_t first, std::size_t end, std::size_t /*member*/) {
                              for (std::size_t i = first, run = 0; i < end; i += run) {
                                run = run_length(rows.subspan(i, end - i));
                                load_rows(dense->slice_rows(rows[i], run), no_shift.data(),
                                          copy.row(i).data(), x.columns());
                              }
                            });
    return copy;
  }
  const auto& [starts, indices, values, columns] = *x.sparse();
  SparseMatrix copy;
  copy.column_count = columns;
  for (const RowIndex row : rows) {
    copy.indices.insert(copy.indices.end(), indices.begin() + starts[row],
                        indices.begin() + starts[row + 1]);
    copy.values.insert(copy.values.end(), values.begin() + starts[row],
                       values.begin() + starts[row + 1]);
    copy.row_starts.push_back(std::ssize(copy.indices));
  }
  return copy;
}

void append_rows(const Matrix& more, Matrix& rows) {
  if (rows.rows() == 0) rows = Matrix(0, more.columns());
  rows.resize_rows(rows.rows() + more.rows());
  std::ranges::copy_backward(more.values(), rows.values().end());
}

void read_row(const Samples& x, std::size_t row, std::span<double> out) {
  if (const SparseView* sparse = x.sparse()) {
    std::ranges::fill(out, 0.0);
    return sparse_row(*sparse, row).add_to(out.data(), 1.0);
  }
  const MatrixView& dense = *x.dense();
  bool valid = true;
  dense.visit_row(row, [&](const auto* values) {
    for (std::size_t j = 0; j < out.size(); ++j) {
      out[j] = values[static_cast<std::ptrdiff_t>(j) * dense.column_stride()];
      valid &= std::fabs(out[j]) <= largest_value;
    }
  });
  if (!valid) require_valid_values(dense, "X");
}

}  // namespace fitlet::linalg
