#include "learners/linear/solver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "learners/linear/coordinate_descent.hpp"
#include "learners/linear/last_resort.hpp"
#include "learners/linear/newton.hpp"
#include "learners/linear/proximal_newton.hpp"

namespace fitlet::linear {

namespace {

/// A target counts as wild beyond this many times the median size. With less, a long tail would
/// tighten the tolerance for nothing; with more, a wild target would loosen it.
constexpr double wild_in_medians = 100;

/// The tolerance tightens for targets that lie over this many of their spreads from 0, down to the
/// second share. Sooner or further, ordinary fits would take longer, or stop at rounding.
constexpr double far_in_spreads = 20;
constexpr double least_offset_share = 1e-6;

/// Solver::approach() takes at most so many stages, this factor apart and each to this gap. It
/// begins where C |x|^2 is about the last number; below that, a stage says little about the next.
constexpr int most_approach_stages = 4;
constexpr double approach_factor = 8;
constexpr double approach_tol = 1e-2;
constexpr double least_stiffness = 10;

/// Coordinate descent gives way to the next method after the first number of iterations, and
/// Newton's after the second. Ordinary fits take a third of these. With more, hard ones wait
/// longer.
constexpr std::int64_t patience_with_sweeps = 600;
constexpr std::int64_t patience_with_newton = 100;

}  // namespace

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
      "{} = {:g}; {}",
      model.iterations(), model.gap(), spelled("tol"), options.tol,
      ran_out ? "raise " + spelled("max_iter")
              : "rounding allows no less, so scale the features or raise " + spelled("tol"));
}

Solver::Solver(const Design& x, const Terms& terms, const LinearOptions& options, Vector start)
    : x_(x),
      terms_(terms),
      options_(options),
      system_(x),
      solution_{.w = std::move(start)},
      by_newton_(starts_with_newton(x, options)) {
  if (options.loss == LinearLoss::epsilon_insensitive) measure_targets();
}

void Solver::measure_targets() {
  std::vector<double> sizes = sampled_distances(terms_);
  const double middle = median(sizes, unbounded);
  double whole = 0;
  double tame = 0;
  double weight = 0;
  for (std::size_t i = 0; i < terms_.size(); ++i) {
    const double size = std::abs(excess(0, terms_.lower[i], terms_.upper[i]));
    whole += terms_.weight[i] * size;
    tame += terms_.weight[i] * std::min(size, wild_in_medians * middle);
    weight += terms_.weight[i];
  }
  if (tame == 0) return;
  unit_ = tame / weight;
  tame_share_ = tame / whole;
  if (x_.constant() == 0) return;
  for (double& size : sizes) size = std::abs(size - middle);
  std::erase(sizes, 0.0);
  const double spread = median(sizes, middle);
  tame_share_ *= std::clamp(far_in_spreads * spread * std::max(x_.constant(), 1.0) / middle,
                            least_offset_share, 1.0);
}

bool Solver::starts_with_newton(const Design& x, const LinearOptions& options) {
  const bool squared = is_squared(options.loss);
  return newton_cost(x, x.rows(), squared) <= coordinates_cost(x, x.rows(), squared, options.C);
}

Problem Solver::problem_at(double C) const {
  return {x_,
          terms_,
          is_squared(options_.loss),
          options_.penalty,
          C,
          options_.tol * tame_share_,
          iteration_limit(options_),
          options_.random_state,
          unit_,
          tame_share_};
}

const Solution& Solver::solve_quickly(double C, const runtime::Context& context) {
  solution_.report = {};
  move_to(C);
  descend(problem_at(C), false, context);
  return solution_;
}

const Solution& Solver::solve(double C, const runtime::Context& context) {
  const Problem problem = problem_at(C);
  const auto goes_on = [&] {
    return !solution_.solved() && solution_.report.iterations < problem.max_iter;
  };
  solve_quickly(C, context);
  if (goes_on() && !solve_as_last_resort(problem, solution_, context) && goes_on()) {
    descend(problem, true, context);
  }
  return solution_;
}

void Solver::descend(Problem problem, bool persist, const runtime::Context& context) {
  const std::int64_t limit = problem.max_iter;
  const auto allow = [&](std::int64_t more) {
    if (!persist) problem.max_iter = std::min(limit, solution_.report.iterations + more);
  };
  if (problem.penalty == Penalty::l1) {
    allow(patience_with_newton);
    return solve_by_proximal_newton(problem, system_, solution_, context);
  }
  const bool cold = solution_.w.empty();
  if (!by_newton_) {
    allow(patience_with_sweeps);
    if (solve_by_coordinates(problem, solution_, context)) return;
    // Without a factor Newton's method is slow, so the next C gets its own try.
    by_newton_ = x_.columns() <= Gram::most_columns;
    if (cold && !by_newton_) approach(problem, context);
  }
  allow(patience_with_newton);
  solve_by_newton(problem, system_, solution_, context);
  if (problem.squared) solution_.multipliers.clear();
}

void Solver::move_to(double C) {
  // A dual variable that is not at its bound is likelier to keep its value than its share of C.
  for (double& multiplier : solution_.multipliers) {
    if (is_squared(options_.loss) || std::abs(multiplier) < 1)
      multiplier *= std::min(last_c_ / C, 1.0);
  }
  last_c_ = C;
}

void Solver::approach(const Problem& problem, const runtime::Context& context) {
  const double stiffness = problem.C * x_.typical_square() / unit_;
  if (!solution_.multipliers.empty() || stiffness < approach_factor * least_stiffness) return;
  solution_.w.clear();
  Problem easier = problem;
  easier.tol = approach_tol;
  easier.max_iter = problem.max_iter / 2;
  for (int stage = most_approach_stages; stage > 0; --stage) {
    const double factor = std::pow(approach_factor, stage);
    if (stiffness / factor < least_stiffness) continue;
    easier.C = problem.C / factor;
    move_to(easier.C);
    solve_by_newton(easier, system_, solution_, context);
  }
  move_to(problem.C);
}

}  // namespace fitlet::linear
