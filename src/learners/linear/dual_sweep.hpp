#pragma once

#include <cstddef>
#include <span>

#include "learners/linear/problem.hpp"

namespace fitlet::linear {

/// A row's dual variable, with all that a step on it needs, in one cache line.
struct alignas(runtime::line_bytes) DualVariable {
  double value;
  double lower;
  double upper;
  double cost;
  /// |x|^2 over the features, plus the intercept's coupling.
  double squared_norm;
  /// 1 over the dual objective's curvature along this variable.
  double inverse_curvature;
  /// 1 / (4 cost) for a squared loss, and otherwise 0.
  double own_penalty;
  RowIndex row;

  /// Its part of the dual objective at the value `b`, if the scores held still. The row's loss less
  /// this is its part of the duality gap.
  [[nodiscard]] double dual_term(double b, double score) const {
    return b * ((b > 0 ? lower : upper) - score - own_penalty * b);
  }
};

/// The intercept during a sweep, which a dual variable moves by `coupling` times its own change.
struct CoupledIntercept {
  double value = 0;
  double coupling = 0;
  /// The sum of all dual variables.
  double dual_sum = 0;
};

/// What a sweep saw. Each row counts as it was just before its own step.
struct SweepSums {
  /// The rows that stay active, which are now first in the order.
  std::size_t kept = 0;
  double gap = 0;
  /// The rise of the dual objective.
  double gain = 0;
  /// The rows that moved, and the sum of the squares of their scores' violations.
  std::size_t moved = 0;
  double squared_violation = 0;
  /// The furthest that one of their scores was from its interval.
  double worst_excess = 0;
};

struct SweepRule {
  /// A variable at a bound leaves the order if its score would have to move further to free it.
  double reach;
  /// A step goes this many times the way to the maximum, but not past 0.
  double relaxation;
};

/// Raises the dual objective along each variable of `order` in turn, and keeps the features' w =
/// X'b.
[[nodiscard]] SweepSums sweep_duals(const Design& x, bool squared, DualVariable* variables,
                                    std::span<RowIndex> order, SweepRule rule, double* w,
                                    CoupledIntercept& intercept);

/// How far a score must move before its variable does; not above 0 if it would move now.
inline double slack_of(const DualVariable& variable, double score, bool squared) {
  if (variable.value == 0) return std::min(score - variable.lower, variable.upper - score);
  if (squared || std::abs(variable.value) < variable.cost) return 0;
  return variable.value > 0 ? variable.lower - score : score - variable.upper;
}

}  // namespace fitlet::linear
