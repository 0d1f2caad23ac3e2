#pragma once

#include <algorithm>
#include <cmath>
#include <functional>
#include <span>

#include "learners/linear/problem.hpp"

// The duality gap of weights w and dual variables b; see problem.hpp. Under the L1 penalty the dual
// problem has no |X'b|^2 / 2, and asks instead that no element of X'b pass 1 in size.
namespace fitlet::linear {

/// What a gap needs of the rows. All of these add up over parts of the rows.
struct DualSums {
  double loss = 0;
  /// The rows' parts of the gap.
  double gap = 0;
  /// The sum of b (edge - score), and for a squared loss that of b^2 / (4 cost).
  double linear = 0;
  double quadratic = 0;
  /// X'b.
  Vector product{};
  /// How much each element of X'b could change if the cells of X did in their last digits. Within
  /// that it counts as what it should be, since beside a timestamp no b in float64 comes closer.
  Vector rounding{};
};

/// Sums over the rows, in one slow pass that trusts nothing that a solver has kept. It first moves
/// each of `duals` within its bounds. The loss is the most that the scores' rounding allows.
[[nodiscard]] DualSums dual_sums(const Problem& problem, const Vector& w, std::span<double> duals,
                                 const runtime::Context& context);

struct DualityGap {
  double objective;
  double gap;
  /// What X'b lacks for w to be optimal. It is 0 where rounding accounts for that.
  Vector residual;
};

[[nodiscard]] DualityGap duality_gap(Penalty penalty, const Vector& w, const DualSums& sums);

/// Rounding w to float64 can leave a residual far above any tolerance, in a column of huge values.
/// The dual variables are not bound to w, so a Newton step on them alone takes that away.
///
/// Judges the solution by the gap of sums(), and calls correct(residual) to take such a step, for
/// as long as that helps. Returns whether the gap is small enough.
bool prove(Solution& solution, Penalty penalty, double tol, const std::function<DualSums()>& sums,
           const std::function<void(const Vector&)>& correct);

/// Lowers each dual variable by its curvature times the rise of its score along a step in w.
void correct_duals(const Problem& problem, const Vector& step, std::span<const double> curvatures,
                   std::span<double> duals, const runtime::Context& context);

/// prove() for rows that are at hand. With no curvatures, it corrects nothing.
bool prove(Solution& solution, const Problem& problem, std::span<double> duals,
           std::span<const double> curvatures,
           const std::function<Vector(const Vector&)>& newton_step,
           const runtime::Context& context);

[[nodiscard]] double penalty_of(Penalty penalty, const Vector& w);

/// The derivative of the L1-penalised objective along a column, or 0 if its weight should stay 0.
/// `gradient` is that of the loss.
inline double l1_derivative(double weight, double gradient) {
  return gradient + (weight == 0 ? -std::clamp(gradient, -1.0, 1.0) : std::copysign(1.0, weight));
}

}  // namespace fitlet::linear
