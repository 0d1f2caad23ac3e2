#pragma once

#include <cmath>
#include <optional>
#include <span>
#include <vector>

#include "learners/ridge/centred_rows.hpp"
#include "learners/ridge/distinct_rows.hpp"
#include "learners/ridge/engine.hpp"

namespace fitlet::ridge {

/// The exact leave-one-out errors of a batch for any alphas, without refitting: leaving row i out
/// divides its residual by 1 - h_i, where h_i is its leverage (Allen's PRESS).
class LeaveOneOut {
 public:
  /// One factorisation serves alphas within this factor, by which its rounding errors grow.
  static constexpr double widest_span = 1.001e8;

  /// `blank` gives the options but for alpha. Both must outlast this object.
  LeaveOneOut(const Engine& blank, const Batch& batch);

  /// For each alpha, the mean over rows and outputs of the row's weight times its squared error.
  [[nodiscard]] std::vector<double> errors(std::span<const double> alphas);

  /// The least alpha whose errors can be had as quickly as those so far, with weights that rounding
  /// does not decide. It may fall once that alpha has been tried.
  [[nodiscard]] double least_safe_alpha() const { return least_safe_alpha_; }

  /// The model of all the rows, for an alpha that has been tried.
  [[nodiscard]] Engine model(double alpha) &&;

 private:
  std::optional<std::vector<double>> dual_error_sums(std::span<const double> alphas);
  std::vector<double> primal_error_sums(std::span<const double> alphas);
  /// Notes that a fit with `alpha` may be taken down until its inflation has grown by `headroom`.
  void note_headroom(double alpha, double headroom);

  const Engine& blank_;
  const Batch& batch_;
  runtime::Context context_;
  /// These are only for no more rows than features; and the first two only if repeated rows have
  /// upset the dual form, which then works on the distinct ones.
  std::optional<DistinctRows> distinct_;
  std::optional<Batch> merged_;
  std::optional<CentredRows> rows_;
  PaddedMatrix kernel_;
  bool by_dual_ = false;
  /// The model of the least alpha that the primal form has tried.
  std::optional<Engine> least_;
  double least_safe_alpha_ = HUGE_VAL;
};

}  // namespace fitlet::ridge
