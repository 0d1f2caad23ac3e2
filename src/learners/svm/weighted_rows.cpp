#include "learners/svm/weighted_rows.hpp"

#include "fitlet/error.hpp"
#include "linalg/samples.hpp"
#include "linalg/select_rows.hpp"
#include "platform/memory.hpp"

namespace fitlet::svm {
namespace {

// Up to this many columns a row's values are near each other in any layout, and a copy gains
// nothing.
constexpr std::size_t few_columns = 8;
// A copy this small is made without asking the system for its limit, which takes longer.
constexpr double small_copy_bytes = 1e8;
// A larger one may take this share of the memory, which leaves enough for the cache and the model.
constexpr double most_memory_share = 0.25;

// The solver reads single rows, in any order and many times, which is slow down long columns.
bool worth_copying_by_rows(const Samples& x) {
  const auto bytes = static_cast<double>(sizeof(double) * x.rows() * x.columns());
  return x.dense() && x.dense()->column_stride() != 1 && x.columns() > few_columns &&
         (bytes < small_copy_bytes || bytes < most_memory_share * platform::memory_limit());
}

Matrix select_square(const MatrixView& gram, std::span<const linalg::RowIndex> rows) {
  Matrix square = Matrix::unset(rows.size(), rows.size());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t j = 0; j < rows.size(); ++j) square(i, j) = gram(rows[i], rows[j]);
  }
  return square;
}

}  // namespace

WeightedRows::WeightedRows(const Samples& x, std::span<const double> y,
                           std::span<const double> sample_weight, const SvmOptions& options)
    : given_(x) {
  for (linalg::RowIndex row = 0; row < x.rows(); ++row) {
    const double own = sample_weight.empty() ? 1 : sample_weight[row];
    double weight = own;
    if (options.type == SvmType::c_svc) {
      const auto given = options.class_weight.find(y[row]);
      if (given != options.class_weight.end()) weight *= given->second;
    }
    if (weight == 0) continue;
    origins_.push_back(row);
    if (options.type != SvmType::one_class) y_.push_back(y[row]);
    sample_weights_.push_back(own);
    weights_.push_back(weight);
  }
  if (origins_.empty()) {
    throw InvalidInput(
        "all samples have zero or negative weights, so there is nothing to learn from");
  }

  const bool precomputed = options.kernel == KernelType::precomputed;
  if (origins_.size() == x.rows()) {
    if (!precomputed && worth_copying_by_rows(x))
      copy_ = linalg::select_rows(x, origins_, runtime::Context(options.n_jobs));
    return;
  }
  if (x.dense()) {
    // Checked here, so that a message names the caller's row.
    linalg::require_valid_samples(x, "X", runtime::Context(options.n_jobs));
    platform::require_memory(static_cast<double>(sizeof(double) * origins_.size() * x.columns()),
                             "a copy of the rows that have weight", "leave the others out of X");
  }
  copy_ = precomputed ? SampleMatrix(select_square(*x.dense(), origins_))
                      : linalg::select_rows(x, origins_, runtime::Context(options.n_jobs));
}

}  // namespace fitlet::svm
