#pragma once

#include <optional>

#include "learners/linear/gram.hpp"
#include "learners/linear/hessian.hpp"

namespace fitlet::linear {

/// Solves (I + curvature G) step = -gradient, where G is the Gram matrix of the curved rows.
///
/// It factors the matrix where that is cheap. Otherwise it runs conjugate gradients over the rows,
/// preconditioned by the latest factor or by the diagonal, and factors after all once they have
/// cost as much as that would.
class NewtonSystem {
 public:
  explicit NewtonSystem(const Design& x) : x_(x), gram_(x) {}

  /// The cost of one factorisation; infinite if the matrix is too large to hold.
  [[nodiscard]] static double factor_cost(const Design& x);

  [[nodiscard]] Vector step(WeightedRows curved, double curvature, const Vector& gradient,
                            const runtime::Context& context);

  /// G, for a caller that has another use for it.
  [[nodiscard]] const linalg::PaddedMatrix& gram(WeightedRows curved,
                                                 const runtime::Context& context) {
    gram_.update(curved, context);
    return gram_.matrix();
  }

 private:
  [[nodiscard]] ConjugateResult iterate(WeightedRows curved, double curvature,
                                        const Vector& gradient, ConjugateLimits limits,
                                        const runtime::Context& context) const;

  const Design& x_;
  Gram gram_;
  /// As the matrix was when it was last factored, and the cost of conjugate gradients since then.
  std::optional<InverseHessian> inverse_;
  double spent_ = 0;
};

}  // namespace fitlet::linear
