#include "learners/svm/select_rows.hpp"

#include "linalg/rows.hpp"
#include "runtime/threads.hpp"

namespace fitlet::svm {

SampleMatrix select_rows(const Samples& x, std::span<const Row> rows, int n_jobs) {
  if (const MatrixView* dense = x.dense()) {
    Matrix copy = Matrix::unset(rows.size(), x.columns());
    const std::vector<double> no_shift(x.columns());
    const std::size_t threads =
        runtime::threads_for(16.0 * static_cast<double>(copy.values().size()), n_jobs);
    runtime::for_each_share(rows.size(), threads,
                            [&](std::size_t first, std::size_t end, std::size_t /*member*/) {
                              for (std::size_t i = first, run = 0; i < end; i += run) {
                                run = run_length(rows.subspan(i, end - i));
                                linalg::load_rows(dense->slice_rows(rows[i], run), no_shift.data(),
                                                  copy.row(i).data(), x.columns());
                              }
                            });
    return copy;
  }
  const auto& [starts, indices, values, columns] = *x.sparse();
  SparseMatrix copy;
  copy.column_count = columns;
  for (const Row row : rows) {
    copy.indices.insert(copy.indices.end(), indices.begin() + starts[row],
                        indices.begin() + starts[row + 1]);
    copy.values.insert(copy.values.end(), values.begin() + starts[row],
                       values.begin() + starts[row + 1]);
    copy.row_starts.push_back(std::ssize(copy.indices));
  }
  return copy;
}

}  // namespace fitlet::svm
