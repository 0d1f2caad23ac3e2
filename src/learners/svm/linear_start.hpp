#pragma once

#include <memory>

#include "fitlet/svm.hpp"
#include "kernel/kernel_matrix.hpp"
#include "learners/linear/design.hpp"
#include "learners/svm/dual.hpp"

namespace fitlet::svm {

/// Finds a start for SMO with the linear kernel, by the linear solvers. Their time is linear in the
/// rows, where SMO's from a cold start is quadratic. SMO then has only its own rule to confirm.
class LinearStart {
 public:
  /// Null unless this fit can gain by it.
  [[nodiscard]] static std::unique_ptr<LinearStart> for_fit(const Samples& x,
                                                            const kernel::KernelMatrix& matrix,
                                                            const SvmOptions& options);

  /// `x` must be valid and outlive this. `matrix` is its linear kernel.
  LinearStart(const Samples& x, const kernel::KernelMatrix& matrix,
              const runtime::Context& context);

  /// Sets the betas of a Dual with one group, and its targets in place of its gradients, so that
  /// they sum to nearly 0. Returns false, and sets none, if the problem is too small to gain, or if
  /// a bound is not below `safe`.
  [[nodiscard]] bool seed(Dual& dual, double safe, const runtime::Context& context) const;

 private:
  linear::Design x_;
};

}  // namespace fitlet::svm
