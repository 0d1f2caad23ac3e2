#include "svm/select_rows.hpp"

#include "compute/rows.hpp"

namespace fitlet::svm {

SampleMatrix select_rows(const Samples& x, std::span<const Row> rows) {
  if (const MatrixView* dense = x.dense()) {
    Matrix copy(rows.size(), x.columns());
    const std::vector<double> no_shift(x.columns());
    for (std::size_t i = 0; i < rows.size(); ++i) {
      compute::load_rows(dense->slice_rows(rows[i], 1), no_shift.data(), copy.row(i).data(), 0);
    }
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
