#include "learners/linear/barrier_system.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "learners/linear/gram.hpp"

namespace fitlet::linear {
namespace {

/// The factor's diagonal grows by this share. With less, rounding would decide its smallest pivots;
/// with more, conjugate gradients have more to make up.
constexpr double barrier_jitter = 1e-14;

/// Conjugate gradients over the rows recover what the factor has lost, since they do not square X.
/// They take a step or two for each lost direction, and end at this share of the residual.
constexpr double barrier_residual = 1e-10;
constexpr double most_barrier_products = 20;

/// For wide rows the step is a sum that may cancel, as it does in the column of a wild cell. Each
/// further solution for what is left gains up to 16 digits of it. They end when that is the
/// share `barrier_residual` of what the scores were asked to move, or no longer falls.
constexpr int most_wide_solutions = 10;

}  // namespace

BarrierSystem::BarrierSystem(const Design& x, RowList rows, const runtime::Context& context)
    : x_(x), rows_(rows), context_(context) {
  if (rows.size() >= x.columns()) return;
  columns_ = linalg::row_range(0, x.columns());
  by_columns_ = linalg::transposed(x.part(rows, columns_, context));
  transpose_.emplace(SparseView(by_columns_), 0, context);
}

void BarrierSystem::factor(Vector t, Vector d) {
  weights_ = std::move(t);
  diagonal_ = std::move(d);
  if (is_wide()) {
    std::swap(weights_, diagonal_);
    for (Vector* const values : {&weights_, &diagonal_}) {
      for (double& value : *values) value = value > 0 ? 1 / value : 1;
    }
  }
  Gram gram(a());
  gram.update({rows_of_a(), weights_.data()}, context_);
  inverse_.emplace(gram.matrix(), 1, context_, diagonal_, barrier_jitter);
}

Vector BarrierSystem::solve_factored(const Vector& right_side) const {
  const auto multiply = [&](const Vector& direction, Vector& product) {
    for (std::size_t j = 0; j < product.size(); ++j) product[j] = diagonal_[j] * direction[j];
    a().add_projections(rows_of_a(), weights_.data(), direction, product, context_);
  };
  return conjugate_gradients(multiply, [&](Vector& vector) { inverse_->apply(vector); }, right_side,
                             {.residual_share = barrier_residual,
                              .least_gain = unbounded,
                              .most_products = most_barrier_products})
      .solution;
}

BarrierSystem::Result BarrierSystem::solve(const Vector& r, const Vector& q) const {
  if (is_wide()) return solve_for_duals(r, q);
  Result result{r, row_zeros(), row_zeros()};
  auto& [step, duals, moves] = result;
  x_.add_rows(rows_, q.data(), step, context_);
  step = solve_factored(step);
  x_.multiply(rows_, step, moves.data(), context_);
  for (std::size_t i = 0; i < rows_.size(); ++i) duals[i] = q[i] - weights_[i] * moves[i];
  return result;
}

BarrierSystem::Result BarrierSystem::solve_for_duals(const Vector& r, const Vector& q) const {
  Result result{r, row_zeros(), row_zeros()};
  auto& [step, duals, moves] = result;
  for (std::size_t j = 0; j < step.size(); ++j) step[j] *= weights_[j];
  double asked = 0;
  for (std::size_t i = 0; i < rows_.size(); ++i)
    asked = std::max(asked, std::abs(diagonal_[i] * q[i]));
  Result best;
  double least = unbounded;
  for (int solutions = 0; solutions < most_wide_solutions; ++solutions) {
    x_.multiply(rows_, step, moves.data(), context_);
    Vector left = row_zeros();
    for (std::size_t i = 0; i < rows_.size(); ++i) {
      left[i] = diagonal_[i] * (q[i] - duals[i]) - moves[i];
    }
    const double size = largest_size(left);
    if (solutions > 1 && !(size < least)) break;
    best = result;
    least = size;
    if (solutions > 0 && size <= barrier_residual * asked) break;
    // The other rows' rounding would only put new errors into that column.
    for (double& value : left) {
      if (solutions > 0 && std::abs(value) < barrier_residual * size) value = 0;
    }
    const Vector more = solve_factored(left);
    add_scaled(duals, 1.0, more);
    Vector pull = x_.zeros();
    x_.add_rows(rows_, more.data(), pull, context_);
    for (std::size_t j = 0; j < step.size(); ++j) step[j] += weights_[j] * pull[j];
  }
  result = std::move(best);
  for (std::size_t i = 0; i < rows_.size(); ++i) moves[i] = diagonal_[i] * (q[i] - duals[i]);
  return result;
}

Vector BarrierSystem::rough_step(const Vector& gradient) const {
  Vector step = negated(gradient);
  inverse_->apply(step);
  return step;
}

}  // namespace fitlet::linear
