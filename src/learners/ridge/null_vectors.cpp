#include "learners/ridge/null_vectors.hpp"

#include <algorithm>
#include <cmath>
#include <vector>

#include "linalg/vectors.hpp"

namespace fitlet::ridge {

double largest_inflation(const RidgeArrays& arrays) {
  double inflation = 1.0;
  for (std::size_t j = 0; j < arrays.features; ++j)
    inflation = std::max(inflation, arrays.information[j] * arrays.diagonal[j]);
  return inflation;
}

void project_out_null_vectors(Estimate& estimate) {
  const std::size_t n = estimate.features();
  settle(estimate.arrays);
  if (largest_inflation(estimate.arrays) <= most_plain_inflation) return;
  const auto inflation = [&](std::size_t j) {
    return estimate.arrays.information[j] * estimate.arrays.diagonal[j];
  };

  const runtime::Context context(estimate.options.n_jobs);
  // Row j is U_j times the root of d_j, so the penalised rows map it to a vector of length 1.
  PaddedMatrix root = estimate.inverse_root();
  std::vector<double> norms(n);
  for (std::size_t i = 0; i < n; ++i)
    norms[i] = std::sqrt(std::fabs(estimate.arrays.information[i]));
  std::vector<double> penalised(n);
  for (std::size_t j = 0; j < n; ++j) {
    if (inflation(j) <= most_plain_inflation) continue;
    context.poll();
    const double* const null = root.row(j);
    double terms = 0.0;
    for (std::size_t i = 0; i <= j; ++i) terms += std::fabs(null[i]) * norms[i];
    const double rounding = collinearity_tolerance * terms;
    const double least_term = least_null_term(inflation(j)) * terms;
    for (std::size_t i = 0; i <= j; ++i)
      penalised[i] =
          std::fabs(null[i]) * norms[i] > least_term ? estimate.penalty[i] * null[i] : 0.0;
    // The penalty's share of that length: all of it for a null vector, and next to none otherwise.
    const double share = linalg::dot(penalised.data(), null, j + 1);
    if (share < 0.5) continue;
    const auto project = [&](double* vector, double residual_norm) {
      const double part = linalg::dot(penalised.data(), vector, j + 1);
      if (std::fabs(part) <= rounding * residual_norm)
        linalg::add_scaled(vector, -part / share, null, j + 1);
    };
    for (std::size_t k = j + 1; k < n; ++k) {
      project(root.row(k), 1.0);
    }
    for (std::size_t o = 0; o < estimate.outputs(); ++o)
      project(estimate.weights(o), std::sqrt(estimate.arrays.outputs[o].objective));
  }
  estimate.set_inverse_root(root);
}

}  // namespace fitlet::ridge
