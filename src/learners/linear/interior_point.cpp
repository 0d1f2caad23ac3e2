#include "learners/linear/interior_point.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "learners/linear/barrier_system.hpp"
#include "learners/linear/duality_gap.hpp"

// Each finite end of a row's interval is a *side*, with a constraint
//
//     slack = sign (score - edge) + miss >= 0,
//
// whose miss costs `cost miss` or `cost miss^2`. Its dual variable is above 0. It is 2 cost miss
// for a squared loss, and otherwise leaves some room below the cost. The method follows the path on
// which dual slack and room miss all equal one number, the barrier, as that falls to 0.
//
// The L1 penalty is two more sides for each column, whose score is its weight and whose edge is 0.
namespace fitlet::linear {
namespace {

/// A step goes this share of the way to where a variable would reach 0. Further, the next one is
/// short; less far, there are more steps.
constexpr double share_to_boundary = 0.99;

/// The barrier holds still until a step could be this long. One of just 1 means that a wild cell's
/// dual variable has further to fall, and then w may have far to go, which a small barrier hinders.
constexpr double centred_step = 1.02;

/// A step aims at no less than this share of the barrier. With less, it leaves the path.
constexpr double least_barrier_share = 1e-3;

/// The gap is measured once the barrier's part in it is this share of what is allowed. After so
/// many failures, it is rounding that stands in the way.
constexpr double barrier_share_of_gap = 0.1;
constexpr int most_failed_proofs = 15;
constexpr std::int64_t most_interior_steps = 200;

/// Under the L1 penalty a weight becomes 0 if its dual variable is this far from its bound, and it
/// moves the scores by under this share of their unit. With larger shares more weights stay, at
/// tiny values; a larger second one also takes some that the gap needs.
constexpr double idle_weight_room = 1e-3;
constexpr double idle_weight_effect = 1e-2;

struct Side {
  /// Of its row, or past the rows that of its column.
  std::size_t place;
  double sign;
  double edge;
  double cost;
  bool squared;
  double dual;
  double slack;
  double miss;
  /// 0 for a squared loss.
  double room;

  /// How far the score must move to change the dual variable by 1.
  [[nodiscard]] double give() const { return slack / dual + (squared ? 0.5 / cost : miss / room); }
};

/// A side's part in a step. `room` falls as much as `dual` rises.
struct SideStep {
  double dual = 0;
  double slack = 0;
  double miss = 0;
};

class InteriorPoint {
 public:
  InteriorPoint(const Problem& problem, const runtime::Context& context)
      : problem_(problem),
        x_(problem.x),
        rows_(problem.terms.size()),
        context_(context),
        unit_(median(sampled_distances(problem.terms), 1)),
        system_(x_, problem.terms.rows, context),
        w_(x_.zeros()),
        scores_(rows_) {
    const Terms& terms = problem.terms;
    for (const double weight : terms.weight) first_barrier_ += weight / static_cast<double>(rows_);
    first_barrier_ *= row_loss(unit_, problem.C, problem.squared);
    for (std::size_t i = 0; i < rows_; ++i) {
      const double cost = problem.C * terms.weight[i];
      if (terms.lower[i] > -unbounded) add_side(i, 1, terms.lower[i], cost, problem.squared);
      if (terms.upper[i] < unbounded) add_side(i, -1, terms.upper[i], cost, problem.squared);
    }
    for (std::size_t j = 0; is_l1() && j < x_.columns(); ++j) {
      for (const double sign : {1, -1}) add_side(rows_ + j, sign, 0, 1, false);
    }
    steps_.resize(sides_.size());
  }

  void solve(Solution& solution) {
    std::int64_t iterations = solution.report.iterations;
    const std::int64_t limit = std::min(problem_.max_iter, iterations + most_interior_steps);
    solution = {};
    for (int failed = 0; failed < most_failed_proofs && !solution.solved();) {
      step();
      const bool last = ++iterations >= limit || !std::isfinite(dot(w_, w_));
      if (!last && products_after(0) > barrier_share_of_gap * problem_.tol * objective()) continue;
      Solution found = proven();
      if (solution.w.empty() || found.report.gap < solution.report.gap) solution = std::move(found);
      failed = last ? most_failed_proofs : failed + 1;
    }
    solution.report.iterations = iterations;
  }

 private:
  [[nodiscard]] bool is_l1() const { return problem_.penalty == Penalty::l1; }

  /// Starts it on the path, at w = 0.
  void add_side(std::size_t place, double sign, double edge, double cost, bool squared) {
    const double least = squared ? 0 : first_barrier_ / cost;
    const double product = squared ? first_barrier_ / (2 * cost) : least * least;
    // Beyond `least`, slack and miss have that product, and differ by the edge.
    const double larger = (std::sqrt(edge * edge + 4 * product) + std::abs(edge)) / 2;
    double slack = least + larger;
    double miss = least + product / larger;
    if (sign * edge > 0) std::swap(slack, miss);
    sides_.push_back({place, sign, edge, cost, squared, first_barrier_ / slack, slack, miss,
                      squared ? 0 : first_barrier_ / miss});
    pairs_ += squared ? 1 : 2;
  }

  /// The side's element of one of these, which have a number for each row and for each column.
  template <class OfRows, class OfColumns>
  [[nodiscard]] auto& at(const Side& side, OfRows& of_rows, OfColumns& of_columns) const {
    return side.place < rows_ ? of_rows[side.place] : of_columns[side.place - rows_];
  }

  void step() {
    curvatures_ = system_.row_zeros();
    Vector penalty_curvatures(w_.size(), is_l1() ? 0.0 : 1.0);
    for (const Side& side : sides_) at(side, curvatures_, penalty_curvatures) += 1 / side.give();
    system_.factor(curvatures_, std::move(penalty_curvatures));
    x_.multiply(problem_.terms.rows, w_, scores_.data(), context_);

    double length = aim_at(centred_ ? 0 : first_barrier_, 0);
    if (centred_) {
      // The further that step could go, the lower the barrier that the real one aims at.
      length = std::min(length, 1.0);
      const double products = products_after(0);
      const double share = std::pow(products_after(length) / products, 3);
      length = aim_at(std::clamp(share, least_barrier_share, 1.0) * products / pairs_, length);
    }
    centred_ = centred_ || length > centred_step;
    length = std::min(share_to_boundary * length, 1.0);
    add_scaled(w_, length, found_.step);
    for (std::size_t i = 0; i < rows_; ++i) scores_[i] += length * found_.moves[i];
    for (std::size_t k = 0; k < sides_.size(); ++k) sides_[k] = moved(k, length);
  }

  /// Finds Newton's step toward the path at `barrier`, with the second-order terms that the last
  /// step would have at the length `predicted`. Returns the length at which a variable reaches 0.
  double aim_at(double barrier, double predicted) {
    Vector r = is_l1() ? x_.zeros() : negated(w_);
    Vector q = system_.row_zeros();
    for (std::size_t k = 0; k < sides_.size(); ++k) {
      const Side& side = sides_[k];
      SideStep& step = steps_[k];
      // The changes of slack and miss if the dual variable held still, and what the score must add.
      const double bend = predicted * predicted * step.dual;
      step.slack = (barrier - bend * step.slack) / side.dual - side.slack;
      step.miss = side.squared ? 0 : (barrier + bend * step.miss) / side.room - side.miss;
      const double margin = side.sign * (at(side, scores_, w_) - side.edge);
      step.dual = step.slack - step.miss - (margin + side.miss - side.slack);
      at(side, q, r) += side.sign * (side.dual + step.dual / side.give());
    }
    found_ = system_.solve(r, q);
    double steepest = 0;
    for (std::size_t k = 0; k < sides_.size(); ++k) {
      const Side& side = sides_[k];
      SideStep& step = steps_[k];
      step.dual = (step.dual - side.sign * at(side, found_.moves, found_.step)) / side.give();
      step.slack -= step.dual * side.slack / side.dual;
      step.miss += step.dual * (side.squared ? 0.5 / side.cost : side.miss / side.room);
      steepest = std::max({steepest, -step.dual / side.dual, -step.slack / side.slack});
      if (!side.squared)
        steepest = std::max({steepest, step.dual / side.room, -step.miss / side.miss});
    }
    return 1 / steepest;
  }

  [[nodiscard]] Side moved(std::size_t k, double length) const {
    Side side = sides_[k];
    side.dual += length * steps_[k].dual;
    side.slack += length * steps_[k].slack;
    side.miss += length * steps_[k].miss;
    if (!side.squared) side.room -= length * steps_[k].dual;
    return side;
  }

  /// The sum of dual slack and room miss, which on the path is the duality gap.
  [[nodiscard]] double products_after(double length) const {
    double sum = 0;
    for (std::size_t k = 0; k < sides_.size(); ++k) {
      const Side side = moved(k, length);
      sum += side.dual * side.slack + side.room * side.miss;
    }
    return sum;
  }

  [[nodiscard]] double objective() const {
    double sum = is_l1() ? 0 : penalty_of(Penalty::l2, w_);
    for (const Side& side : sides_) sum += row_loss(side.miss, side.cost, side.squared);
    return sum;
  }

  /// w without the weights that only the barrier keeps from 0.
  [[nodiscard]] Vector sparse_weights() const {
    Vector squares = x_.zeros();
    x_.add_squares(problem_.terms.rows, PerRow<>(rows_, 1.0).data(), squares, context_);
    Vector pulls = x_.zeros();
    for (const Side& side : std::span(sides_).last(2 * x_.columns())) {
      pulls[side.place - rows_] += side.sign * side.dual;
    }
    Vector w = w_;
    for (std::size_t j = 0; j < w.size(); ++j) {
      const bool slight = std::abs(w[j]) * std::sqrt(squares[j]) < idle_weight_effect * unit_;
      if (slight && std::abs(pulls[j]) < 1 - idle_weight_room) w[j] = 0;
    }
    return w;
  }

  [[nodiscard]] Solution proven() {
    Solution solution{.w = is_l1() ? sparse_weights() : w_};
    const std::span<double> duals = std::span(found_.duals).first(rows_);
    prove(
        solution, problem_, duals, std::span(curvatures_).first(system_.is_wide() ? 0 : rows_),
        [&](const Vector& residual) { return system_.rough_step(residual); }, context_);
    solution.set_multipliers(problem_, duals);
    return solution;
  }

  const Problem& problem_;
  const Design& x_;
  std::size_t rows_;
  const runtime::Context& context_;
  double unit_;
  BarrierSystem system_;
  double first_barrier_ = 0;
  bool centred_ = false;
  /// The number of products that the barrier sets.
  double pairs_ = 0;
  std::vector<Side> sides_;
  std::vector<SideStep> steps_;
  Vector w_;
  PerRow<> scores_;
  Vector curvatures_;
  BarrierSystem::Result found_;
};

}  // namespace

void solve_by_interior_point(const Problem& problem, Solution& solution,
                             const runtime::Context& context) {
  InteriorPoint(problem, context).solve(solution);
}

}  // namespace fitlet::linear
