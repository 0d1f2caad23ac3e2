#pragma once

// Bierman's rank-one update of a covariance kept as C = U D U', with U unit upper triangular.
//
// Observing a row x with noise variance r takes, for each column j in turn,
//
//     f_j = U_j' x            v_j = d_j f_j             t_j = t_(j-1) + f_j v_j,  t_(-1) = r
//     d_j *= t_(j-1) / t_j    U_j += lambda_j g         g += v_j U_j (the old U_j)
//
// where lambda_j = -f_j / t_(j-1). At the end g = C x is the gain and t = r + x'Cx. D stays
// positive whatever the rounding, and a negative r takes a row back out.
//
// This file has the O(n) recurrence. The O(n^2) passes over U belong to a Sweep:
//
//     Real, width                          the number type, and the columns taken at a time
//     running_sums(terms, start, before)   before[j] = start + terms[0..j); returns the whole sum
//     project(first)                       returns f for `width` columns, from `first`
//     update(first, v, lambda)             applies those columns to U and g, now or later
//     finish()                             applies whatever is left

#include "language.hpp"

namespace fitlet {
namespace embedded {

/// Takes the recurrence over Sweep::width columns, from t = `total`, and returns t after them.
/// The new D is multiplied by `growth`, which is how old rows are forgotten.
template <class Sweep, class Real = typename Sweep::Real>
Real advance_columns(const Real* __restrict f, Real* __restrict d, Real total, Real growth,
                     Real* __restrict v, Real* __restrict lambda) {
  alignas(sizeof(Real) * Sweep::width) Real terms[Sweep::width];
  alignas(sizeof(Real) * Sweep::width) Real before[Sweep::width];
  FITLET_DEVICE_UNROLL
  for (size_t j = 0; j < Sweep::width; ++j) {
    v[j] = d[j] * f[j];
    terms[j] = f[j] * v[j];
  }
  total = Sweep::running_sums(terms, total, before);
  FITLET_DEVICE_UNROLL
  for (size_t j = 0; j < Sweep::width; ++j) {
    lambda[j] = -f[j] / before[j];
    d[j] = (d[j] * growth) * (before[j] / (before[j] + terms[j]));
  }
  return total;
}

/// Observes the sweep's row in all `columns`, a multiple of Sweep::width. Returns r + x'Cx.
template <class Sweep, class Real = typename Sweep::Real>
Real update_factors(Sweep& sweep, size_t columns, Real* d, Real variance, Real growth) {
  Real total = variance;
  for (size_t first = 0; first < columns; first += Sweep::width) {
    alignas(sizeof(Real) * Sweep::width) Real v[Sweep::width];
    alignas(sizeof(Real) * Sweep::width) Real lambda[Sweep::width];
    total = advance_columns<Sweep>(sweep.project(first), d + first, total, growth, v, lambda);
    sweep.update(first, v, lambda);
  }
  sweep.finish();
  return total;
}

}  // namespace embedded
}  // namespace fitlet
