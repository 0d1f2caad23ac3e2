#pragma once

#include <cstddef>
#include <optional>

#include "learners/linear/loss_passes.hpp"
#include "learners/linear/newton_system.hpp"

namespace fitlet::linear {

/// The gradient is kept up to date by sums of changes, and so is off by about this share of the
/// largest that it has been.
constexpr double gradient_drift = 1e-13;

/// |w|^2 / 2 plus a SmoothLoss over some terms, and a point w with its scores and gradient.
///
/// It may stand for a larger problem whose other rows are frozen: their dual variables stay as they
/// are, and live on only in the gradient.
class SmoothProblem {
 public:
  /// `x`, `terms` and `context` must outlive this. Call start_at() next.
  SmoothProblem(const Design& x, const Terms& terms, SmoothLoss loss,
                const runtime::Context& context);

  /// Computes the scores and the gradient from the rows.
  void start_at(Vector w);

  /// Changes the loss, and shifts each row's interval by `shift` times its multiplier.
  void reshape(SmoothLoss loss, std::span<const double> multipliers, double shift);

  /// Moves to the minimum along a Newton step. If few rows are near the curve, it moves instead
  /// toward the minimum with all others frozen, which it finds to within `accuracy`.
  /// Returns an estimate of how far the objective is still above its minimum; 0 if it cannot move.
  double descend(NewtonSystem& system, double accuracy);

  /// Moves to `w`, whose scores differ from the present ones by step moves.
  void move_to(Vector w, const double* moves, double step);

  [[nodiscard]] const Vector& w() const { return w_; }
  /// w - X'b, for the dual variables b.
  [[nodiscard]] const Vector& gradient() const { return gradient_; }
  [[nodiscard]] const PerRow<>& scores() const { return scores_; }
  [[nodiscard]] const PerRow<>& duals() const { return duals_; }
  [[nodiscard]] WeightedRows curved() const {
    return {RowList(curved_rows_).first(curved_count_), curved_weights_.data()};
  }
  /// Those that descend() has taken, on all rows or on some.
  [[nodiscard]] std::size_t newton_steps() const { return newton_steps_; }

  /// The terms' own loss at w, not the smooth one.
  [[nodiscard]] LossSums true_loss(double C, bool squared);

  /// For each row, how much its dual variable falls as its score rises.
  [[nodiscard]] PerRow<> curvatures() const;

  /// Takes w as the solution, and judges it as prove() does.
  bool prove(const Problem& problem, NewtonSystem& system, Solution& solution) const;

 private:
  [[nodiscard]] RowRun run(std::size_t first, std::size_t end);
  [[nodiscard]] runtime::Context team() const;
  /// Calls move_rows() on all rows, and brings the gradient and the curved rows up to date.
  void update(const double* moves, double step);

  struct Line {
    double step = 0;
    /// The objective's derivative at the steps 0 and 1.
    double at_start = 0;
    double at_one = 0;
  };
  Line move_along(const Vector& direction);

  /// The places of the rows nearest the curve, or nothing if they are too many to gain by.
  [[nodiscard]] std::optional<PerRow<RowIndex>> working_set();
  double descend_on(std::span<const RowIndex> places, NewtonSystem& system, double accuracy);

  const Design& x_;
  const Terms& terms_;
  const runtime::Context& context_;
  SmoothLoss loss_;
  /// The shifted intervals. Empty while they are those of the terms.
  PerRow<> lower_;
  PerRow<> upper_;

  Vector w_;
  Vector gradient_;
  PerRow<> scores_;
  PerRow<> duals_;
  PerRow<RowIndex> curved_rows_;
  PerRow<> curved_weights_;
  std::size_t curved_count_ = 0;

  /// The change of each score along a direction, and other scratch.
  PerRow<> moves_;
  /// Multiplies the size of the working set. It grows when frozen rows prove to matter, and
  /// shrinks with each step on all rows.
  double widening_ = 1;
  bool has_frozen_rows_ = false;
  std::size_t newton_steps_ = 0;
};

}  // namespace fitlet::linear
