#include "learners/linear/proximal_newton.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include "learners/linear/duality_gap.hpp"
#include "learners/linear/lasso.hpp"
#include "learners/linear/smooth_problem.hpp"

namespace fitlet::linear {
namespace {

/// A step aims to cut the worst violation to this share. With a larger one there are more steps; a
/// smaller one refines a model that the next change of the curved rows will outdate.
constexpr double step_accuracy = 0.02;

/// The matrix is used if summing it costs no more than this many passes over the rows, which is
/// about what all the sweeps over columns would.
constexpr double most_passes_for_matrix = 150;

/// Steps of conjugate gradients on the matrix for each Newton step. With more, a singular one takes
/// minutes over what the interior-point method does in a second; with fewer, collinear columns take
/// more Newton steps.
constexpr std::size_t matrix_conjugate_budget = 1000;

/// Work on the columns is brief at first, and grows after each run of so many steps, up to the
/// second number. Beyond that, one step would take as long as hundreds of the first ones.
constexpr std::int64_t steps_per_effort = 10;
constexpr std::int64_t most_effort = 21;

/// A step is halved, at most so often, until it gains this share of what its model promises.
constexpr int most_halvings = 60;
constexpr double sufficient_decrease = 0.01;

/// The share of the objective that its rounding may hide.
constexpr double objective_rounding = 1e-14;
constexpr int most_idle_proximal_steps = 4;

class ProximalNewton {
 public:
  ProximalNewton(const Problem& problem, NewtonSystem& system, Solution& solution,
                 const runtime::Context& context)
      : problem_(problem),
        x_(problem.x),
        system_(system),
        solution_(solution),
        context_(context),
        smooth_(x_, problem.terms, {2 * problem.C, unbounded}, context),
        moves_(problem.terms.size()) {}

  void solve() {
    smooth_.start_at(solution_.w.empty() ? x_.zeros() : std::move(solution_.w));
    LinearReport& report = solution_.report;
    for (int idle = 0;; ++report.iterations) {
      // Just above the C at which the first weight leaves 0, all zeros are within the gap. But it
      // is the choice of features that this penalty is wanted for.
      const bool solved = judge() && (worst_ == 0 || penalty(smooth_.w()) > 0);
      // Once a step gains next to nothing, what is left of the gradient may be rounding.
      if (solved || (idle > 0 && smooth_.prove(problem_, system_, solution_))) break;
      if (report.iterations >= problem_.max_iter || idle >= most_idle_proximal_steps) break;
      idle = move_toward(model_minimum()) ? 0 : idle + 1;
    }
    solution_.w = smooth_.w();
    if (!report.converged) solution_.set_multipliers(problem_, smooth_.duals());
  }

 private:
  [[nodiscard]] static double penalty(const Vector& w) { return penalty_of(Penalty::l1, w); }

  /// Also sets the loss's gradient, and the worst violation.
  bool judge() {
    const Vector& w = smooth_.w();
    gradient_ = smooth_.gradient();
    add_scaled(gradient_, -1.0, w);
    peak_gradient_ = std::max(peak_gradient_, largest_size(gradient_));
    // The loss's own derivatives are the dual variables.
    const double loss = smooth_.true_loss(problem_.C, true).loss;
    const DualityGap found =
        duality_gap(Penalty::l1, w, {loss, 0, 2 * loss, loss, negated(gradient_)});
    worst_ = largest_size(found.residual);
    return solution_.judge(found.objective, found.gap, problem_.tol);
  }

  /// Whether the gradient is so large that its rounding could show beside the tolerance.
  [[nodiscard]] bool is_noisy() const {
    return gradient_drift * peak_gradient_ > 0.1 * problem_.tol;
  }

  [[nodiscard]] bool uses_matrix() const {
    if (x_.columns() > Gram::most_columns) return false;
    const auto columns = static_cast<double>(x_.columns());
    const double per_row =
        Gram::row_cost(x_) + 20 * columns * columns / static_cast<double>(problem_.terms.size());
    return per_row <= most_passes_for_matrix * x_.row_cost();
  }

  Vector model_minimum() {
    const bool matrix = uses_matrix();
    const std::vector<RowIndex> columns =
        matrix ? linalg::row_range(0, x_.columns()) : working_columns(smooth_.w(), gradient_);
    // However poor the start, a violation beyond the penalty's own slope says nothing of the zeros.
    const double tolerance = step_accuracy * std::min(worst_, 1.0);
    const std::int64_t effort =
        std::min(1 + solution_.report.iterations / steps_per_effort, most_effort);
    const Lasso lasso{columns,
                      2 * problem_.C,
                      smooth_.w(),
                      gradient_,
                      tolerance,
                      static_cast<int>(effort),
                      matrix ? matrix_conjugate_budget : SIZE_MAX};
    if (!matrix) return solve_lasso(lasso, x_, smooth_.curved(), copy_, context_);
    return solve_lasso(lasso, system_.gram(smooth_.curved(), context_), context_);
  }

  [[nodiscard]] double loss_at(double step) const {
    const Terms& terms = problem_.terms;
    double sum = 0;
    for (std::size_t i = 0; i < terms.size(); ++i) {
      const double score = smooth_.scores()[i] + step * moves_[i];
      sum += row_loss(excess(score, terms.lower[i], terms.upper[i]), terms.weight[i], true);
    }
    return problem_.C * sum;
  }

  /// Returns whether that gained more than rounding could.
  bool move_toward(Vector w) {
    Vector direction = w;
    add_scaled(direction, -1.0, smooth_.w());
    x_.multiply(problem_.terms.rows, direction, moves_.data(), context_);
    const double before = solution_.report.objective;
    const double promised = dot(gradient_, direction) + penalty(w) - penalty(smooth_.w());
    const double noise =
        objective_rounding * std::sqrt(static_cast<double>(moves_.size())) * before;
    for (int halvings = 0; halvings < most_halvings; ++halvings) {
      const double step = std::ldexp(1.0, -halvings);
      if (halvings > 0) {
        w = smooth_.w();
        add_scaled(w, step, direction);
      }
      const double after = penalty(w) + loss_at(step);
      if (!(after <= before + sufficient_decrease * step * promised + noise)) continue;
      if (is_noisy()) {
        smooth_.start_at(std::move(w));
      } else {
        smooth_.move_to(std::move(w), moves_.data(), step);
      }
      return after < before - noise || worst_ < std::exchange(last_worst_, worst_) / 2;
    }
    return false;
  }

  const Problem& problem_;
  const Design& x_;
  NewtonSystem& system_;
  Solution& solution_;
  const runtime::Context& context_;
  SmoothProblem smooth_;
  ColumnCopy copy_;
  Vector gradient_;
  PerRow<> moves_;
  double peak_gradient_ = 0;
  double worst_ = 0;
  double last_worst_ = std::numeric_limits<double>::infinity();
};

}  // namespace

void solve_by_proximal_newton(const Problem& problem, NewtonSystem& system, Solution& solution,
                              const runtime::Context& context) {
  ProximalNewton(problem, system, solution, context).solve();
}

}  // namespace fitlet::linear
