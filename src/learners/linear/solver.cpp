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

/// A fit is solved again for its hard margin if the objective is under this share of the cheapest
/// row's cost. With more, sound fits would be solved twice; with less, rounding would spoil some.
constexpr double separated_share = 1e-5;
/// The same for a fit that is short of its gap, and so overstates its minimum. One that
/// `max_iter` stopped before so many iterations is left as it is.
constexpr double stalled_separated_share = 1e-2;
constexpr std::int64_t stalled_iterations = 200;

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
  if (x_.constant() == 0 || sizes.empty()) return;
  const double median = *middle;
  for (double& size : sizes) size = std::abs(size - median);
  std::erase(sizes, 0.0);
  if (sizes.empty()) return;
  const auto spread = sizes.begin() + std::ssize(sizes) / 2;
  std::ranges::nth_element(sizes, spread);
  tame_share_ *= std::clamp(far_in_spreads * *spread * std::max(x_.constant(), 1.0) / median,
                            least_offset_share, 1.0);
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
  if (classifies(options_.loss)) solve_hard_margin(problem, context);
  return solution_;
}

void Solver::solve_hard_margin(const Problem& problem, const runtime::Context& context) {
  if (terms_.size() == 0) return;
  const LinearReport first = solution_.report;
  const double lightest = std::ranges::min(terms_.weight);
  if (!first.converged && first.iterations < stalled_iterations &&
      first.iterations >= problem.max_iter) {
    return;
  }
  const double share = first.objective / (problem.C * lightest);
  if (!(share > 0 && share < (first.converged ? separated_share : stalled_separated_share))) return;

  // The hard margin's dual variables sum to twice its objective, so none reaches this bound.
  const double C = 4 * first.objective / lightest;
  LinearOptions hinge = options_;
  hinge.loss = LinearLoss::hinge;
  hinge.tol = problem.tol / 2;
  Solution found = Solver(x_, terms_, hinge).solve(C, context);

  // Its dual variables are feasible at the larger C too, and so bound that minimum from below.
  double bound = found.report.objective * (1 - found.report.gap);
  for (std::size_t i = 0; i < found.multipliers.size(); ++i) {
    const double multiplier = found.multipliers[i] *= C / problem.C;
    if (problem.squared) bound -= problem.C * terms_.weight[i] * multiplier * multiplier / 4;
  }
  if (problem.squared) found.multipliers.clear();

  // The weights grow until every row clears the margin, by a little more than rounding.
  PerRow<> scores(terms_.size());
  x_.multiply(terms_.rows, found.w, scores.data(), context);
  double margin = unbounded;
  for (std::size_t i = 0; i < scores.size(); ++i) {
    margin = std::min(margin, terms_.lower[i] > 0 ? scores[i] : -scores[i]);
  }
  if (!(margin > 0)) return;
  for (double& weight : found.w) weight *= (1 + problem.tol / 16) / margin;
  const double objective = dot(found.w, found.w) / 2;
  found.report.iterations += first.iterations;
  if (found.judge(objective, objective - bound, problem.tol) || objective < first.objective) {
    solution_ = std::move(found);
  }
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
