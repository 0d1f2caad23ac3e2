#pragma once

#include <cstdint>
#include <span>

#include "learners/svm/smo.hpp"

namespace fitlet::svm {

/// How a problem ended, from best to worst.
enum class Outcome : std::uint8_t { converged, lowered_c, no_margin, rounding, out_of_iterations };

/// Solves a Dual until LIBSVM's stopping rule holds in float64.
///
/// Where its rounding allows, the work is done in float32. The gradients that could then decide the
/// rule are recomputed in float64, and the work goes on from them until the rule holds.
/// Those whose terms cancel beyond float64's digits, as a wild row's do, are summed in long double.
/// docs/architecture.md derives the estimates.
class DualSolver {
 public:
  /// `dual` has a feasible beta, and the targets in place of its gradients.
  DualSolver(Dual& dual, const KernelMatrix& matrix, std::int64_t max_iter, Workspace& workspace);

  /// May be called again, after the bounds have changed.
  Outcome solve(double tol);

  /// Goes on to a smaller `tol`. If that is not reached, the solution stays as it was.
  Outcome tighten(double tol);

  /// Recomputes every gradient in float64.
  void refresh_gradients();
  /// How far each gradient may be from its value in float64.
  [[nodiscard]] std::span<const double> errors() const { return errors_; }

  /// Lowers the bound on iterations to `count` more than have been taken.
  void allow_only(std::int64_t count) {
    effort_.max_iterations = std::min(effort_.max_iterations, effort_.iterations + count);
  }

  [[nodiscard]] std::int64_t iterations() const { return effort_.iterations; }
  [[nodiscard]] SvmRoute route() const { return effort_.route; }
  /// LIBSVM's, which is the negative of the Dual's.
  [[nodiscard]] double objective() const;

 private:
  [[nodiscard]] bool float_suffices(double tol) const;
  template <class T>
  Outcome solve_in(double tol);
  template <class T>
  void recompute(std::span<const RowIndex> variables);
  template <class T>
  [[nodiscard]] std::vector<double> likely_errors(double start_size, std::int64_t steps) const;
  void extend(std::span<const RowIndex> variables, double tol, std::span<double> left_over);
  bool rule_holds(double tol);

  Dual& dual_;
  const KernelMatrix& matrix_;
  Workspace& workspace_;
  std::vector<double> targets_;
  std::vector<double> errors_;
  Effort effort_;
};

}  // namespace fitlet::svm
