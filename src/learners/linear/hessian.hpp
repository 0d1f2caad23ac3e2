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
  /// `penalty`, if given, is a diagonal in place of I. H's diagonal grows by the share `jitter`.
  InverseHessian(const linalg::PaddedMatrix& gram, double curvature,
                 const runtime::Context& context, const Vector& penalty = {}, double jitter = 0);

  void apply(Vector& vector) const;

 private:
  /// M, with M'M = H^-1.
  linalg::PaddedMatrix factor_;
};

/// Sets `product` to H `direction`.
using HessianProduct = std::function<void(const Vector& direction, Vector& product)>;
/// Multiplies a vector by something like H^-1.
using Preconditioner = std::function<void(Vector&)>;

/// From the diagonal of G, which is `singular` if it has fewer rows than columns.
[[nodiscard]] Preconditioner diagonal_preconditioner(Vector diagonal, double curvature,
                                                     bool singular = false);

/// Conjugate gradients end when the residual has fallen to its share, and a step, times the number
/// of steps so far, gains under `least_gain` of the whole gain (Nash and Sofer's rule).
///
/// The defaults suit Newton's method. Larger shares take more Newton steps; smaller ones refine a
/// model that will soon be outdated.
struct ConjugateLimits {
  double residual_share = 0.4;
  double least_gain = 0.2;
  /// Many unfinished steps converge far more slowly than a few finished ones, so this is only for
  /// what rounding keeps from finishing.
  double most_products = 2000;
};

struct ConjugateResult {
  Vector solution;
  int products = 0;
  /// Whether it is as accurate as was asked. A Newton step descends in any case.
  bool finished = false;
};

/// Solves H solution = right_side.
[[nodiscard]] ConjugateResult conjugate_gradients(const HessianProduct& multiply,
                                                  const Preconditioner& precondition,
                                                  Vector right_side, ConjugateLimits limits = {});

}  // namespace fitlet::linear
