#include "learners/ridge/backlog.hpp"

#include <algorithm>

#include "linalg/rows.hpp"

namespace fitlet::ridge {

void Backlog::partial_fit(const Samples& x, const MatrixView& y, std::span<const double> weights) {
  const Batch batch = learner_.batch(x, y, weights);
  if (batch.rows() == 0) return;
  const bool gathers = in_run_ && x.dense() != nullptr && learner_.core.has_factors() &&
                       learner_.core.options.window == 0 && batch.rows() <= capacity() / 2;
  if (!gathers || weights_.size() + batch.rows() > capacity()) learn_gathered();
  if (gathers) {
    gather(*x.dense(), batch);
  } else {
    learner_.learn(batch, nullptr);
  }
  in_run_ = true;
}

std::size_t Backlog::capacity() const {
  // Enough rows to outweigh a block's O(n^3), unless they would take much more than the model.
  constexpr std::size_t small = std::size_t{1} << 13U;
  const std::size_t n = learner_.core.features();
  const std::size_t large = std::max(std::size_t{1} << 23U, n * n);
  const std::size_t row = learner_.input_size() + learner_.core.outputs() + 1;
  return std::max(small / row, std::min(12 * n, large / row));
}

void Backlog::gather(const MatrixView& x, const Batch& batch) {
  if (x_.rows() == 0) {
    y_ = Matrix::unset(capacity(), batch.y.columns());
    x_ = Matrix::unset(capacity(), x.columns());
  }
  const std::size_t first = weights_.size();
  const std::vector<double> no_shift(std::max(x_.columns(), y_.columns()));
  if (!linalg::load_rows(x, no_shift.data(), x_.row(first).data(), x_.columns())) {
    linalg::require_valid_values(x, "X");
  }
  linalg::load_rows(batch.y, no_shift.data(), y_.row(first).data(), y_.columns());
  weights_.resize(first + batch.rows(), 1.0);
  std::ranges::copy(batch.weights, weights_.end() - std::ssize(batch.weights));
}

void Backlog::learn_gathered() {
  const std::size_t rows = weights_.size();
  if (rows == 0) return;
  const bool plain = std::ranges::all_of(weights_, [](double weight) { return weight == 1.0; });
  learner_.learn(
      learner_.batch(MatrixView(x_).slice_rows(0, rows), MatrixView(y_).slice_rows(0, rows),
                     plain ? std::span<const double>() : weights_),
      nullptr);
  weights_.clear();
}

void Backlog::end_run() {
  const std::lock_guard lock(mutex_);
  if (!in_run_) return;
  learn_gathered();
  x_ = {};
  y_ = {};
  weights_ = std::vector<double>();
  in_run_ = false;
}

}  // namespace fitlet::ridge
