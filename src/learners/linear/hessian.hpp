#pragma once

#include <functional>

#include "learners/linear/design.hpp"
#include "linalg/product.hpp"

// Two ways to solve H step = -gradient, where H = I + curvature G for a Gram matrix G.
namespace fitlet::linear {

/// H^-1, by Cholesky's factorisation, which is indifferent to the features' scales.
class InverseHessian {
 public:
  /// Reads the lower triangle of `gram`. If H overflows, this is 0 and so gives no step.
  InverseHessian(const linalg::PaddedMatrix& gram, double curvature,
                 const runtime::Context& context);

  void apply(Vector& vector) const;

 private:
  /// M, with M'M = H^-1.
  linalg::PaddedMatrix factor_;
};

/// Sets `product` to G `direction`.
using GramProduct = std::function<void(const Vector& direction, Vector& product)>;
/// Multiplies a vector by something like H^-1.
using Preconditioner = std::function<void(Vector&)>;

/// From the diagonal of G, which is `singular` if it has fewer rows than columns.
[[nodiscard]] Preconditioner diagonal_preconditioner(Vector diagonal, double curvature,
                                                     bool singular = false);

struct ConjugateResult {
  Vector step;
  int products = 0;
  /// Whether the step is accurate enough for Newton's method. It descends in any case.
  bool finished = false;
};

/// Many unfinished steps converge far more slowly than a few finished ones, so this limit is only
/// for what rounding keeps from finishing.
inline constexpr double most_conjugate_steps = 2000;

[[nodiscard]] ConjugateResult conjugate_gradients(const GramProduct& multiply,
                                                  const Preconditioner& precondition,
                                                  double curvature, const Vector& gradient,
                                                  double most_steps = most_conjugate_steps);

}  // namespace fitlet::linear
