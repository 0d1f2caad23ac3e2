#include "learners/linear/duality_gap.hpp"

#include <limits>

namespace fitlet::linear {
namespace {

constexpr double last_digit = std::numeric_limits<double>::epsilon();

/// A fit that passes through its targets misses them by rounding, which a large C would make most
/// of an objective that is not squared. So a miss by this share of their unit costs nothing.
constexpr double free_miss = 1e-13;

/// Each correction gains up to 16 digits, and a cell may have 100. They end sooner if one leaves
/// over this share of the residual.
constexpr int most_corrections = 12;
constexpr double most_residual_left = 0.7;

}  // namespace

double penalty_of(Penalty penalty, const Vector& w) {
  if (penalty == Penalty::l2) return dot(w, w) / 2;
  double sum = 0;
  for (const double weight : w) sum += std::abs(weight);
  return sum;
}

DualSums dual_sums(const Problem& problem, const Vector& w, std::span<double> duals,
                   const runtime::Context& context) {
  const Terms& terms = problem.terms;
  const double free = problem.squared ? 0 : free_miss * problem.unit;
  DualSums sums{.product = problem.x.zeros(), .rounding = problem.x.zeros()};
  for (std::size_t i = 0; i < terms.size(); ++i) {
    context.poll();
    const double lower = terms.lower[i];
    const double upper = terms.upper[i];
    const double cost = problem.C * terms.weight[i];
    const double cap = problem.squared ? unbounded : cost;
    const double dual = duals[i] =
        std::clamp(duals[i], upper < unbounded ? -cap : 0, lower > -unbounded ? cap : 0);
    double score = 0;
    double doubt = 0;
    problem.x.for_each_entry(terms.rows[i], [&](std::size_t j, double value) {
      score += value * w[j];
      doubt += last_digit / 2 * std::abs(value * w[j]);
      sums.product[j] += value * dual;
      sums.rounding[j] += std::abs(value * dual);
    });
    const double outside = std::max(lower - score, score - upper);
    const double loss = row_loss(std::max(outside + (doubt - free), 0.0), cost, problem.squared);
    const double linear = dual * ((dual > 0 ? lower : upper) - score);
    const double quadratic = problem.squared ? dual * dual / (4 * cost) : 0;
    sums.loss += loss;
    sums.gap += std::max(loss - linear + quadratic, 0.0);
    sums.linear += linear;
    sums.quadratic += quadratic;
  }
  // The errors of a sum add up as a random walk does.
  const double share = last_digit * (4 + std::sqrt(static_cast<double>(terms.size())) / 4);
  for (double& size : sums.rounding) size *= share;
  return sums;
}

DualityGap duality_gap(Penalty penalty, const Vector& w, const DualSums& sums) {
  DualityGap found{penalty_of(penalty, w) + sums.loss, sums.gap, Vector(w.size())};
  double squares = 0;
  double largest = 1;
  double aligned = 0;
  for (std::size_t j = 0; j < w.size(); ++j) {
    const double product = sums.product[j];
    const double residual = penalty == Penalty::l2 ? w[j] - product : l1_derivative(w[j], -product);
    const double rounding = sums.rounding.empty() ? 0 : sums.rounding[j];
    const double beyond = residual - std::clamp(residual, -rounding, rounding);
    found.residual[j] = beyond == 0 ? 0 : residual;
    squares += beyond * beyond;
    const double ideal = w[j] == 0 ? std::clamp(product, -1.0, 1.0) : std::copysign(1.0, w[j]);
    largest = std::max(largest, std::abs(ideal - beyond));
    aligned += (ideal - beyond) * w[j];
  }
  // Under the L1 penalty, b is scaled down until it is feasible.
  const double scale = 1 / largest;
  found.gap += penalty == Penalty::l2
                   ? squares / 2
                   : penalty_of(penalty, w) - scale * aligned +
                         (1 - scale) * (sums.linear - (1 + scale) * sums.quadratic);
  return found;
}

bool prove(Solution& solution, Penalty penalty, double tol, const std::function<DualSums()>& sums,
           const std::function<void(const Vector&)>& correct) {
  double least_gap = unbounded;
  double size_before = std::numeric_limits<double>::infinity();
  for (int corrections = 0;; ++corrections) {
    const DualityGap found = duality_gap(penalty, solution.w, sums());
    least_gap = std::min(least_gap, found.gap);
    if (solution.judge(found.objective, least_gap, tol)) return true;
    const double size = largest_size(found.residual);
    const bool helps = size > 0 && (corrections < 2 || size <= most_residual_left * size_before);
    if (!correct || !helps || corrections == most_corrections) return false;
    size_before = size;
    correct(found.residual);
  }
}

void correct_duals(const Problem& problem, const Vector& step, std::span<const double> curvatures,
                   std::span<double> duals, const runtime::Context& context) {
  PerRow<> moves(duals.size());
  problem.x.multiply(problem.terms.rows, step, moves.data(), context);
  for (std::size_t i = 0; i < duals.size(); ++i) duals[i] -= curvatures[i] * moves[i];
}

bool prove(Solution& solution, const Problem& problem, std::span<double> duals,
           std::span<const double> curvatures,
           const std::function<Vector(const Vector&)>& newton_step,
           const runtime::Context& context) {
  const std::function<void(const Vector&)> correct = [&](const Vector& residual) {
    correct_duals(problem, newton_step(residual), curvatures, duals, context);
  };
  return prove(
      solution, problem.penalty, problem.tol,
      [&] { return dual_sums(problem, solution.w, duals, context); },
      curvatures.empty() ? nullptr : correct);
}

}  // namespace fitlet::linear
