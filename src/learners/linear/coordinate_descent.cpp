#include "learners/linear/coordinate_descent.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "learners/linear/dual_sweep.hpp"
#include "learners/linear/newton.hpp"
#include "learners/linear/row_kernels.hpp"
#include "runtime/threads.hpp"

namespace fitlet::linear {
namespace {

constexpr double infinity = std::numeric_limits<double>::infinity();

/// A row is set aside if its slack is over this many times the typical violation. With less, rows
/// must often be brought back; with more, sweeps are spent on rows that never move.
constexpr double reach_in_violations = 0.8;

/// After a sweep that leaves over the first share of the gap, steps are longer by the second
/// factor, which saves a quarter of the sweeps. Longer still, or where sweeps are quick, they
/// overshoot.
constexpr double slow_sweep = 0.4;
constexpr double over_relaxation = 1.2;

/// The true gap is measured each time that the active rows' gap has fallen by this factor. More
/// often costs passes; less often, and the sweeps refine a problem that lacks some of its rows.
constexpr double fall_between_checks = 100;

/// The rate of convergence is judged over this many sweeps, since one sweep's gap is noisy.
constexpr int sweeps_per_review = 8;

/// Newton's method takes over only after this share of its own cost has been spent here, because
/// the first sweeps say little about the later ones.
constexpr double least_share_before_leaving = 0.05;

/// Where sweeps are slow on a loss that is not squared, Newton's method without a factor takes
/// about this many times its usual cost. With less, it takes over problems that sweeps would soon
/// finish.
constexpr double cost_of_crawling = 100;
/// A relative gap beyond this comes from a column of huge values, which sweeps never get past.
constexpr double hopeless_gap = 1e6;

/// With a larger relative gap, the dual variables are a worse start for Newton's method than none.
constexpr double largest_gap_to_hand_on = 0.3;

/// A step costs this much beyond its row, and a sweep looks for a cancellation after so much cost.
constexpr double step_cost = 40;
constexpr double cost_per_poll = 1e7;

/// In the true dual, a step moves the intercept by constant^2 times its change. That adds to every
/// variable's curvature, and for normalised text halves the steps. So the steps move it by at most
/// this share of a typical |x|^2, and the method of multipliers makes up the rest after each sweep.
/// With a smaller share the intercept lags behind.
constexpr double coupling_share = 0.1;

/// Weights that clear the margin do so by this share of the tolerance, which is far above rounding.
constexpr double margin_share_of_gap = 0.01;

/// A warm start from weights alone takes scores this close to their edge to be on it.
constexpr double warm_start_band = 0.02;

double sweep_cost(const Design& x, std::size_t rows) {
  return static_cast<double>(rows) * (2 * x.row_cost() + step_cost);
}

class CoordinateDescent {
 public:
  CoordinateDescent(const Problem& problem, Solution& solution, const runtime::Context& context)
      : problem_(problem),
        x_(problem.x),
        terms_(problem.terms),
        solution_(solution),
        context_(context),
        variables_(terms_.size()),
        scores_(terms_.size()),
        order_(terms_.size()),
        random_(problem.seed) {}

  bool solve() {
    start();
    const auto size = static_cast<double>(terms_.size());
    const std::int64_t iterations_before = solution_.report.iterations;
    double visits = 0;
    double next_check = 0;
    double reviewed_gap = infinity;
    double lowest_gap = infinity;
    for (int sweeps = 1;; ++sweeps) {
      if (solution_.report.iterations >= problem_.max_iter) {
        check();
        return finish(true);
      }
      visits += static_cast<double>(order_.size());
      solution_.report.iterations = iterations_before + static_cast<std::int64_t>(visits / size);
      spent_ += sweep_cost(x_, order_.size());
      const SweepSums sums = sweep();
      double gap = (sums.gap + intercept_gap()) /
                   std::max(dual_objective_, std::numeric_limits<double>::min());
      if (has_margin()) gap = std::min(gap, 2 * sums.worst_excess);
      if (sweeps == 1) next_check = std::min(gap, 1.0) / fall_between_checks;

      // A sweep's gap is from before its steps, so the true one is lower by about a sweep's gain.
      const double expected = gap * std::clamp(gap / previous_gap_, 0.3, 1.0);
      if (sweeps > 1) relaxation_ = gap > slow_sweep * previous_gap_ ? over_relaxation : 1;
      previous_gap_ = gap;
      // With all rows set aside, a sweep would count as no work and never reach the limit.
      if (order_.empty() || !(expected > std::max(next_check, problem_.tol))) {
        if (check()) return finish(true);
        visits += size / 2;
        next_check = std::min(solution_.report.gap, gap) / fall_between_checks;
      }

      lowest_gap = std::min(lowest_gap, gap);
      if (sweeps == 1) reviewed_gap = gap;
      if (sweeps % sweeps_per_review != 0) continue;
      if (newton_is_quicker(reviewed_gap, lowest_gap)) return finish(check());
      reviewed_gap = std::exchange(lowest_gap, infinity);
    }
  }

 private:
  void start() {
    const double true_coupling = x_.constant() * x_.constant();
    const double typical = x_.typical_square();
    intercept_.coupling =
        typical > 0 ? std::min(true_coupling, coupling_share * typical) : true_coupling;
    const runtime::Context team =
        Design::team_for(x_.row_cost() * static_cast<double>(terms_.size()), context_);
    runtime::for_each_share(
        terms_.size(), team, [&](std::size_t first, std::size_t end, std::size_t /*member*/) {
          squared_norms(x_, RowList(terms_.rows).subspan(first, end - first), &scores_[first]);
          for (std::size_t i = first; i < end; ++i) {
            scores_[i] += intercept_.coupling;
            const double cost = problem_.C * terms_.weight[i];
            const double own_penalty = problem_.squared ? 1 / (4 * cost) : 0.0;
            // A row of zeros goes straight to its bound.
            const double curvature = std::max(scores_[i] + 2 * own_penalty, 1 / unbounded);
            variables_[i] = {0,          terms_.lower[i], terms_.upper[i], cost,
                             scores_[i], 1 / curvature,   own_penalty,     terms_.rows[i]};
          }
        });
    std::iota(order_.begin(), order_.end(), RowIndex{0});
    if (solution_.w.empty()) {
      solution_.w = x_.zeros();
    } else {
      start_warm();
    }
  }

  /// Starts at the best multiple of the dual variables that the solution has, or that its weights
  /// imply. That is never worse than 0.
  void start_warm() {
    PerRow<>& duals = solution_.multipliers;
    if (duals.empty()) {
      duals.resize(terms_.size());
      x_.multiply(terms_.rows, solution_.w, scores_.data(), context_);
      for (std::size_t i = 0; i < duals.size(); ++i) {
        const double lower = terms_.lower[i];
        const double upper = terms_.upper[i];
        const double half = warm_start_band / 2;
        duals[i] = problem_.squared
                       ? 2 * excess(scores_[i], lower, upper)
                       : std::clamp((lower + half - scores_[i]) / warm_start_band, 0.0, 1.0) -
                             std::clamp((scores_[i] - upper + half) / warm_start_band, 0.0, 1.0);
      }
    }
    double linear = 0;
    double quadratic = 0;
    for (std::size_t i = 0; i < duals.size(); ++i) {
      const DualVariable& variable = variables_[i];
      duals[i] *= variable.cost;
      linear += duals[i] * (duals[i] > 0 ? variable.lower : variable.upper);
      quadratic += variable.own_penalty * duals[i] * duals[i];
    }
    Vector& w = solution_.w = x_.zeros();
    x_.add_rows(terms_.rows, duals.data(), w, context_);
    quadratic += dot(w, w) / 2;
    const double best = quadratic > 0 ? std::clamp(linear / (2 * quadratic), 0.0, 1.0) : 0.0;
    for (double& weight : w) weight *= best;
    for (std::size_t i = 0; i < duals.size(); ++i) variables_[i].value = best * duals[i];
    dual_objective_ = best * (linear - best * quadratic);
    intercept_.value = x_.constant() * w[x_.features()];
    for (const DualVariable& variable : variables_) intercept_.dual_sum += variable.value;
  }

  /// How far the sum of the dual variables is from what the intercept asks of it.
  [[nodiscard]] double intercept_residual() const {
    return x_.constant() > 0
               ? intercept_.dual_sum - intercept_.value / x_.constant() / x_.constant()
               : 0.0;
  }
  [[nodiscard]] double intercept_gap() const {
    return std::pow(x_.constant() * intercept_residual(), 2) / 2;
  }

  SweepSums sweep() {
    intercept_.value += intercept_.coupling * intercept_residual();
    random_.shuffle(std::span(order_));
    const auto run = static_cast<std::size_t>(1 + cost_per_poll / sweep_cost(x_, 1));
    SweepSums all;
    for (std::size_t first = 0; first < order_.size(); first += run) {
      context_.poll();
      const auto part = std::span(order_).subspan(first, std::min(run, order_.size() - first));
      const SweepSums sums = sweep_duals(x_, problem_.squared, variables_.data(), part,
                                         {reach_, relaxation_}, solution_.w.data(), intercept_);
      if (all.kept < first) std::copy_n(part.begin(), sums.kept, &order_[all.kept]);
      all = {all.kept + sums.kept,
             all.gap + sums.gap,
             all.gain + sums.gain,
             all.moved + sums.moved,
             all.squared_violation + sums.squared_violation,
             std::max(all.worst_excess, sums.worst_excess)};
    }
    order_.resize(all.kept);
    dual_objective_ += all.gain;
    const auto moved = static_cast<double>(std::max<std::size_t>(all.moved, 1));
    reach_ = reach_in_violations * std::sqrt(all.squared_violation / moved);
    return all;
  }

  /// Measures the gap over all rows, and makes active those that may yet move.
  bool check() {
    if (x_.constant() > 0) solution_.w[x_.features()] = intercept_.value / x_.constant();
    x_.multiply(terms_.rows, solution_.w, scores_.data(), context_);
    spent_ += x_.row_cost() * static_cast<double>(terms_.size());
    double loss = 0;
    double gap = intercept_gap();
    order_.resize(terms_.size());
    std::size_t active = 0;
    for (std::size_t i = 0; i < terms_.size(); ++i) {
      const DualVariable& variable = variables_[i];
      const double score = scores_[i];
      const double own_loss =
          row_loss(excess(score, variable.lower, variable.upper), variable.cost, problem_.squared);
      loss += own_loss;
      gap += own_loss - variable.dual_term(variable.value, score);
      order_[active] = static_cast<RowIndex>(i);
      active += slack_of(variable, score, problem_.squared) <= reach_ ? 1U : 0U;
    }
    order_.resize(active);
    const double objective = dot(solution_.w, solution_.w) / 2 + loss;
    dual_objective_ = objective - gap;
    return solution_.judge(objective, gap, problem_.tol) || clear_margin();
  }

  /// Whether the rows are labelled, so that larger weights move right scores away from their edges.
  [[nodiscard]] bool has_margin() const {
    return terms_.size() > 0 && std::max(terms_.lower[0], -terms_.upper[0]) == 1 &&
           terms_.upper[0] - terms_.lower[0] >= unbounded;
  }

  /// Where the classes lie apart, the least errors in the scores can cost far more than weights
  /// that are just so much larger that no row has a loss. Takes those if they close the gap.
  bool clear_margin() {
    if (!has_margin()) return false;
    double growth = 1;
    for (std::size_t i = 0; i < terms_.size(); ++i) {
      const double needed = excess(0, terms_.lower[i], terms_.upper[i]) / scores_[i];
      if (!(needed > 0)) return false;
      growth = std::max(growth, needed);
    }
    growth *= 1 + problem_.tol * margin_share_of_gap;
    const double objective = growth * growth * dot(solution_.w, solution_.w) / 2;
    if (!(dual_objective_ >= (1 - problem_.tol) * objective)) return false;
    for (double& weight : solution_.w) weight *= growth;
    return solution_.judge(objective, objective - dual_objective_, problem_.tol);
  }

  [[nodiscard]] bool newton_is_quicker(double gap_before, double gap) const {
    // Newton's method, too, works mostly on the rows that are still active.
    const double share = static_cast<double>(order_.size()) / static_cast<double>(terms_.size());
    double rival = newton_cost(x_, terms_.size(), problem_.squared, share);
    const bool hopeless = !(gap < hopeless_gap);
    const bool rival_crawls = !problem_.squared && x_.columns() > Gram::most_columns && !hopeless;
    if (rival_crawls) rival *= cost_of_crawling;
    if (solution_.report.iterations > problem_.max_iter / 2) return !rival_crawls || !(gap < 1);
    if (spent_ < least_share_before_leaving * rival) return false;
    if (!(gap < gap_before)) return spent_ > rival || (!(gap < 1) && !rival_crawls);
    const double reviews_left = std::log(gap / problem_.tol) / std::log(gap_before / gap);
    return reviews_left * sweeps_per_review * sweep_cost(x_, order_.size()) > 2 * rival;
  }

  bool finish(bool done) {
    std::ranges::transform(variables_, scores_.begin(), &DualVariable::value);
    solution_.set_multipliers(problem_, scores_);
    if (done) return true;
    if (!(solution_.report.gap < largest_gap_to_hand_on)) solution_.multipliers.clear();
    double loss_at_zero = 0;
    for (const DualVariable& variable : variables_) {
      loss_at_zero +=
          row_loss(excess(0, variable.lower, variable.upper), variable.cost, problem_.squared);
    }
    if (!(solution_.report.objective < loss_at_zero / 2)) solution_.w.clear();
    return false;
  }

  const Problem& problem_;
  const Design& x_;
  const Terms& terms_;
  Solution& solution_;
  const runtime::Context& context_;
  PerRow<DualVariable> variables_;
  PerRow<> scores_;
  /// The places of the active rows.
  PerRow<RowIndex> order_;
  QuickRandom random_;
  CoupledIntercept intercept_;
  double reach_ = infinity;
  double dual_objective_ = 0;
  double previous_gap_ = 0;
  double relaxation_ = 1;
  double spent_ = 0;
};

}  // namespace

bool solve_by_coordinates(const Problem& problem, Solution& solution,
                          const runtime::Context& context) {
  return CoordinateDescent(problem, solution, context).solve();
}

double coordinates_cost(const Design& x, std::size_t terms, bool squared, double C) {
  const double sweeps = squared ? 15 : 30;
  // With more rows than columns the kernel matrix is singular, and convergence slows as C |x|^2
  // grows.
  const double slowing =
      terms > x.columns() ? std::clamp(C * x.typical_square() / 2, 1.0, 3.0) : 1.0;
  return slowing * sweeps * sweep_cost(x, terms);
}

}  // namespace fitlet::linear
