#pragma once

#include <utility>

#include "learners/linear/newton_system.hpp"
#include "learners/linear/problem.hpp"

namespace fitlet::linear {

inline std::int64_t iteration_limit(const LinearOptions& options) {
  return options.max_iter < 0 ? 1000 : options.max_iter;
}

/// Sets the warning of a model whose problems are all solved. Throws InvalidInput if one
/// overflowed.
void conclude(LinearModel& model, const LinearOptions& options);

/// Solves for one set of terms, at one C after another. Each solution is the start of the next.
class Solver {
 public:
  /// The arguments must outlive this. `start` holds weights to begin at, or is empty.
  Solver(const Design& x, const Terms& terms, const LinearOptions& options, Vector start = {});

  /// The result lasts until the next call.
  const Solution& solve(double C, const runtime::Context& context);

  /// The same without the last resort, so that it may end short of its gap. Rows that lie inside
  /// their intervals then get multipliers of exactly 0.
  const Solution& solve_quickly(double C, const runtime::Context& context);

  /// Returns the latest solution's intercept, and sets it to 0. The caller moves the terms by it.
  double take_intercept() { return x_.constant() * std::exchange(solution_.w[x_.features()], 0.0); }

  /// Whether it begins with Newton's method, which can use all threads on one problem.
  [[nodiscard]] static bool starts_with_newton(const Design& x, const LinearOptions& options);

 private:
  [[nodiscard]] Problem problem_at(double C) const;
  /// Runs the quick methods, which on most problems are all that it takes. Unless they are to
  /// `persist`, they end where the last resort is likely to be sooner.
  void descend(Problem problem, bool persist, const runtime::Context& context);
  /// A wild target hardly moves a fit whose loss is not squared, but it can be nearly all of the
  /// objective, as can the penalty on an intercept far from 0. So the tolerance is a share of the
  /// rest.
  void measure_targets();
  /// Rescales the solution's multipliers for another C.
  void move_to(double C);
  /// Solves for some smaller values of C first. With a large C and fewer curved rows than columns,
  /// Newton steps from afar are cut short by one row after another.
  void approach(const Problem& problem, const runtime::Context& context);

  const Design& x_;
  const Terms& terms_;
  const LinearOptions& options_;
  NewtonSystem system_;
  Solution solution_;
  bool by_newton_;
  double last_c_ = 0;
  double unit_ = 1;
  double tame_share_ = 1;
};

}  // namespace fitlet::linear
