#include "learners/linear/newton_system.hpp"

#include <algorithm>
#include <limits>
#include <utility>

namespace fitlet::linear {
namespace {

/// Conjugate gradients are not tried if factoring costs no more than this many of their steps.
/// They seldom need fewer, and an exact step also saves Newton steps.
constexpr double least_steps_worth_trying = 12;

/// Only this share of their cost counts toward a later factorisation, since a fresh factor does
/// not spare all of it.
constexpr double share_spared = 0.3;

}  // namespace

double NewtonSystem::factor_cost(const Design& x) {
  if (x.columns() > Gram::most_columns) return std::numeric_limits<double>::infinity();
  const auto columns = static_cast<double>(x.columns());
  return columns * columns * (columns / 30 + 12);
}

Vector NewtonSystem::step(WeightedRows curved, double curvature, const Vector& gradient,
                          const runtime::Context& context) {
  if (x_.columns() > Gram::most_columns) {
    return iterate(curved, curvature, gradient, most_conjugate_steps, context).step;
  }
  const auto columns = static_cast<double>(x_.columns());
  const auto rows = static_cast<double>(curved.rows.size());
  const double step_cost =
      1.5 * x_.row_cost() * rows + columns * (inverse_ ? 0.3 * columns + 30 : 3);
  const double least_cost = least_steps_worth_trying * step_cost;
  if (factor_cost(x_) + Gram::row_cost(x_) * rows > 2 * least_cost) {
    const double budget = factor_cost(x_) + gram_.update_cost(curved) - spent_;
    if (budget > least_cost) {
      ConjugateResult result = iterate(curved, curvature, gradient, budget / step_cost, context);
      spent_ += share_spared * result.products * step_cost;
      if (result.finished) return std::move(result.step);
    }
  }
  gram_.update(curved, context);
  spent_ = 0;
  inverse_.emplace(gram_.matrix(), curvature, Design::team_for(factor_cost(x_) / 8, context));
  Vector step = x_.zeros();
  add_scaled(step, -1.0, gradient);
  inverse_->apply(step);
  return step;
}

ConjugateResult NewtonSystem::iterate(WeightedRows curved, double curvature, const Vector& gradient,
                                      double most_steps, const runtime::Context& context) const {
  Preconditioner precondition = [&](Vector& vector) { inverse_->apply(vector); };
  if (!inverse_) {
    Vector diagonal = x_.zeros();
    x_.add_squares(curved.rows, curved.weights, diagonal, context);
    precondition =
        diagonal_preconditioner(std::move(diagonal), curvature, curved.rows.size() < x_.columns());
  }
  const auto multiply = [&](const Vector& direction, Vector& product) {
    std::ranges::fill(product, 0.0);
    x_.add_projections(curved.rows, curved.weights, direction, product, context);
  };
  return conjugate_gradients(multiply, precondition, curvature, gradient, most_steps);
}

}  // namespace fitlet::linear
