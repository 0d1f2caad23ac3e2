#include "learners/linear/solver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "learners/linear/coordinate_descent.hpp"
#include "learners/linear/newton.hpp"
#include "learners/linear/proximal_newton.hpp"

namespace fitlet::linear {

void conclude(LinearModel& model, const LinearOptions& options) {
  const auto finite = [](const LinearReport& report) {
    return std::isfinite(report.objective) && !std::isnan(report.gap);
  };
  if (!std::ranges::all_of(model.reports, finite)) {
    throw InvalidInput(fmt::format(
        "the objective overflows; scale the features and the targets, or lower {}", spelled("C")));
  }
  if (std::ranges::all_of(model.reports, &LinearReport::converged)) return;
  const bool ran_out = model.iterations() >= iteration_limit(options);
  model.warning = fmt::format(
      "the solver stopped after {} iterations at a duality gap of {:.2g} of the objective, above "
      "{} "
      "= {:g}; {}",
      model.iterations(), model.gap(), spelled("tol"), options.tol,
      ran_out ? "raise " + spelled("max_iter")
              : "rounding allows no less, so scale the features or raise " + spelled("tol"));
}

Solver::Solver(const Design& x, const Terms& terms, const LinearOptions& options, Vector start)
    : x_(x),
      terms_(terms),
      options_(options),
      system_(x),
      gram_(x),
      solution_{.w = std::move(start)},
      by_newton_(starts_with_newton(x, options)) {}

bool Solver::starts_with_newton(const Design& x, const LinearOptions& options) {
  const bool squared = is_squared(options.loss);
  return newton_cost(x, x.rows(), squared) <= coordinates_cost(x, x.rows(), squared, options.C);
}

const Solution& Solver::solve(double C, const runtime::Context& context) {
  const Problem problem{x_,
                        terms_,
                        is_squared(options_.loss),
                        C,
                        options_.tol,
                        iteration_limit(options_),
                        options_.random_state};
  solution_.report = {};
  if (options_.penalty == Penalty::l1) {
    solve_by_proximal_newton(problem, gram_, solution_, context);
    return solution_;
  }
  // A dual variable that is not at its bound is likelier to keep its value than its share of C.
  for (double& multiplier : solution_.multipliers) {
    if (problem.squared || std::abs(multiplier) < 1) multiplier *= std::min(last_c_ / C, 1.0);
  }
  last_c_ = C;
  by_newton_ = by_newton_ || !solve_by_coordinates(problem, solution_, context);
  if (by_newton_) solve_by_newton(problem, system_, solution_, context);
  return solution_;
}

}  // namespace fitlet::linear
