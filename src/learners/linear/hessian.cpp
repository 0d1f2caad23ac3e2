#include "learners/linear/hessian.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>
#include <vector>

#include "learners/linear/problem.hpp"
#include "linalg/triangular.hpp"

namespace fitlet::linear {
namespace {

/// The share of G's diagonal in the preconditioner. All of it would scatter the eigenvalues that
/// the penalty puts at 1, and none would leave the features' scales in (Hsia, Chiang and Lin,
/// 2018).
constexpr double diagonal_share = 0.01;

/// If G is singular, most eigenvalues are 1 and take a single step together. Then only columns
/// whose diagonal is this many times the median are scaled, such as a timestamp.
constexpr double outstanding_in_medians = 1e4;

/// If rounding makes the matrix indefinite, its diagonal grows by the first share, and by the
/// factor more at each further failure.
constexpr double first_jitter = 1e-15;
constexpr double jitter_growth = 30;

}  // namespace

InverseHessian::InverseHessian(const linalg::PaddedMatrix& gram, double curvature,
                               const runtime::Context& context, const Vector& penalty,
                               double jitter)
    : factor_(gram.rows(), gram.rows()) {
  while (jitter < 1) {
    for (std::size_t i = 0; i < gram.rows(); ++i) {
      const double* const from = gram.row(i);
      double* const to = factor_.row(i);
      for (std::size_t j = 0; j < i; ++j) to[j] = curvature * from[j];
      to[i] =
          ((penalty.empty() ? 1 : penalty[i]) + curvature * std::max(from[i], 0.0)) * (1 + jitter);
    }
    if (linalg::invert_cholesky(factor_.block(), context)) return;
    factor_ = linalg::PaddedMatrix(gram.rows(), gram.rows());
    jitter = std::max(first_jitter, jitter * jitter_growth);
  }
}

void InverseHessian::apply(Vector& vector) const {
  linalg::multiply_lower(factor_, vector.data());
  linalg::multiply_lower_transposed(factor_, vector.data());
}

Preconditioner diagonal_preconditioner(Vector diagonal, double curvature, bool singular) {
  double share = diagonal_share * curvature;
  if (singular) {
    std::vector<double> used;
    std::ranges::copy_if(diagonal, std::back_inserter(used),
                         [](double value) { return value > 0; });
    share = std::min(share, 1 / (outstanding_in_medians * median(std::move(used), 1)));
  }
  for (double& value : diagonal) value = 1 / (1 + share * value);
  return [inverse = std::move(diagonal)](Vector& vector) {
    std::ranges::transform(vector, inverse, vector.begin(), std::multiplies());
  };
}

ConjugateResult conjugate_gradients(const HessianProduct& multiply,
                                    const Preconditioner& precondition, Vector right_side,
                                    ConjugateLimits limits) {
  ConjugateResult result{Vector(right_side.size())};
  Vector residual = std::move(right_side);
  Vector preconditioned = residual;
  precondition(preconditioned);
  const double first_size = dot(residual, preconditioned);
  double size = first_size;
  Vector direction = preconditioned;
  Vector product(residual.size());
  double whole_gain = 0;
  while (result.products < limits.most_products) {
    multiply(direction, product);
    ++result.products;
    const double length = size / dot(direction, product);
    result.finished = !(length > 0);
    if (result.finished) break;
    add_scaled(result.solution, length, direction);
    add_scaled(residual, -length, product);
    const double gain = length * size / 2;
    whole_gain += gain;
    preconditioned = residual;
    precondition(preconditioned);
    const double size_before = std::exchange(size, dot(residual, preconditioned));
    result.finished = result.products * gain <= limits.least_gain * whole_gain &&
                      size <= std::pow(limits.residual_share, 2) * first_size;
    if (result.finished) break;
    const double kept = size / size_before;
    for (std::size_t j = 0; j < direction.size(); ++j) {
      direction[j] = preconditioned[j] + kept * direction[j];
    }
  }
  return result;
}

}  // namespace fitlet::linear
