#include "learners/linear/solver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "learners/linear/coordinate_descent.hpp"
#include "learners/linear/newton.hpp"
#include "learners/linear/proximal_newton.hpp"

namespace fitlet::linear {

namespace {

/// A target counts as wild beyond this many times the median size. With less, a long tail would
/// tighten the tolerance for nothing; with more, a wild target would loosen it.
constexpr double wild_in_medians = 100;
constexpr std::size_t rows_for_median = 255;

/// Solver::approach() takes at most so many stages, this factor apart and each to this gap. It
/// begins where C |x|^2 is about the last number; below that, a stage says little about the next.
constexpr int most_approach_stages = 4;
constexpr double approach_factor = 8;
constexpr double approach_tol = 1e-2;
constexpr double least_stiffness = 10;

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
      by_newton_(starts_with_newton(x, options)) {
  if (options.loss == LinearLoss::epsilon_insensitive) measure_targets();
}

void Solver::measure_targets() {
  const auto size_of = [&](std::size_t i) {
    return std::abs(excess(0, terms_.lower[i], terms_.upper[i]));
  };
  std::vector<double> sizes;
  for (std::size_t i = 0; i < terms_.size(); i += 1 + terms_.size() / rows_for_median) {
    if (size_of(i) > 0) sizes.push_back(size_of(i));
  }
  const auto middle = sizes.begin() + (std::ssize(sizes) - 1) / 2;
  std::ranges::nth_element(sizes, middle);
  const double wild = sizes.empty() ? unbounded : wild_in_medians * *middle;
  double whole = 0;
  double tame = 0;
  double weight = 0;
  for (std::size_t i = 0; i < terms_.size(); ++i) {
    whole += terms_.weight[i] * size_of(i);
    tame += terms_.weight[i] * std::min(size_of(i), wild);
    weight += terms_.weight[i];
  }
  if (tame == 0) return;
  unit_ = tame / weight;
  tame_share_ = tame / whole;
}

bool Solver::starts_with_newton(const Design& x, const LinearOptions& options) {
  const bool squared = is_squared(options.loss);
  return newton_cost(x, x.rows(), squared) <= coordinates_cost(x, x.rows(), squared, options.C);
}

const Solution& Solver::solve(double C, const runtime::Context& context) {
  const Problem problem{x_,
                        terms_,
                        is_squared(options_.loss),
                        C,
                        options_.tol * tame_share_,
                        iteration_limit(options_),
                        options_.random_state,
                        unit_,
                        tame_share_};
  solution_.report = {};
  if (options_.penalty == Penalty::l1) {
    solve_by_proximal_newton(problem, gram_, solution_, context);
    return solution_;
  }
  const bool cold = solution_.w.empty();
  move_to(C);
  if (!by_newton_) {
    if (solve_by_coordinates(problem, solution_, context)) return solution_;
    // Without a factor Newton's method is a last resort, so the next C gets its own try.
    by_newton_ = x_.columns() <= Gram::most_columns;
    if (cold && !by_newton_) approach(problem, context);
  }
  solve_by_newton(problem, system_, solution_, context);
  if (problem.squared) solution_.multipliers.clear();
  return solution_;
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
