#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "fitlet/svm.hpp"
#include "learners/svm/solver.hpp"

namespace fitlet::svm {

class LinearStart;

/// What all problems of a fit share.
struct TrainingSet {
  const KernelMatrix& matrix;
  const SvmOptions& options;
  std::span<const double> y;
  /// Each row's sample weight times its class weight.
  std::span<const double> weights;
  /// How often each row counts, which is what probabilities are estimated from.
  std::span<const double> sample_weights;
  /// Null unless the kernel is linear and some problem is large.
  const LinearStart* linear_start;
};

/// The rows, all of positive weight, that one decision function is fitted on.
struct Problem {
  std::vector<RowIndex> rows;
  /// For a classifier, the first so many rows are the positive class.
  std::size_t positives = 0;
};

/// f(x) = sum_i coef[i] K(rows[i], x) + intercept
struct Solution {
  std::vector<double> coef;
  double intercept = 0;
  SvmSolveReport report;
  Outcome outcome = Outcome::converged;
};

/// Poses the options' formulation as a Dual and solves it. `start` is empty, or the coefficients
/// of an earlier solution, which need not be feasible.
[[nodiscard]] Solution solve_problem(const TrainingSet& set, const Problem& problem,
                                     std::span<const double> start, Workspace& workspace);

/// The solution's f at some training rows.
[[nodiscard]] std::vector<double> decisions_at(const TrainingSet& set, const Problem& problem,
                                               const Solution& solution,
                                               std::span<const RowIndex> rows,
                                               Workspace& workspace);

}  // namespace fitlet::svm
