#include "ridge/dual_route.hpp"

#include <algorithm>

#include "compute/threads.hpp"
#include "compute/triangular.hpp"
#include "compute/vectors.hpp"
#include "fitlet/error.hpp"
#include "ridge/centred_rows.hpp"

namespace fitlet::ridge {
namespace {

/// The largest K_ii (K^-1)_ii, which multiplies the rounding error; infinite if K did not factor.
double factor_kernel(const CentredRows& rows, double alpha, PaddedMatrix& kernel,
                     std::size_t threads) {
  for (std::size_t i = 0; i < kernel.rows(); ++i) kernel(i, i) += alpha;
  if (!compute::invert_cholesky(kernel.block(), threads)) return HUGE_VAL;
  const std::vector<double> variances = compute::column_squares(kernel);
  double inflation = 0.0;
  for (std::size_t i = 0; i < kernel.rows(); ++i) {
    inflation = std::max(inflation, variances[i] * (rows.magnitude(i) + alpha));
  }
  return inflation;
}

}  // namespace

bool is_wide(const Inputs& x, const RidgeOptions& options) {
  constexpr std::size_t least_features = 128;
  if (options.forgetting < 1.0 || options.window != 0 || x.rows() == 0) return false;
  if (x.features() > most_features_to_keep_rows) {
    return x.rows() < x.features() && x.rows() <= OnlineRidge::most_online_features;
  }
  return x.features() >= least_features && 4 * x.rows() <= 3 * x.features();
}

bool fit_dual(Learner& learner, const Batch& batch) {
  Core& core = learner.core;
  const std::size_t m = batch.rows();
  const std::size_t n = core.features();
  const std::size_t l = core.outputs();
  const double alpha = core.options.alpha;
  const std::size_t threads =
      compute::threads_for(static_cast<double>(m * m * n), core.options.n_jobs);

  const CentredRows rows(batch, core.options.fit_intercept, threads);
  PaddedMatrix inverse_root = rows.kernel();
  const double inflation = factor_kernel(rows, alpha, inverse_root, threads);
  if (n <= most_features_to_keep_rows && !(inflation <= 1e6)) return false;
  if (!(inflation <= 1e10)) {
    if (n <= OnlineRidge::most_online_features) return false;
    throw InvalidInput(
        "these rows are too nearly dependent, or their features too unequal in scale, for an "
        "accurate fit with this alpha; raise alpha or rescale the features");
  }

  PaddedMatrix dual(l, m);
  PaddedMatrix weights(l, n);
  const int rounds = inflation <= 1e4 ? 1 : inflation <= 1e7 ? 2 : 3;
  for (int round = 0; round < rounds; ++round) {
    PaddedMatrix change = rows.targets();
    if (round > 0) rows.subtract_fitted(weights, change);
    compute::parallel_for(l, threads, [&](std::size_t o, std::size_t /*member*/) {
      compute::add_scaled(change.row(o), -alpha, dual.row(o), m);
      compute::multiply_lower(inverse_root, change.row(o));
      compute::multiply_lower_transposed(inverse_root, change.row(o));
      compute::add_scaled(dual.row(o), 1.0, change.row(o), m);
    });
    rows.add_combination(change, weights);
  }

  if (n <= most_features_to_keep_rows) {
    learner.kept = KeptRows(n, l, m);
    batch.visit_rows(0, threads, [&](std::size_t row, const double* x, const double* y) {
      learner.kept.push({x, y, batch.weight(row)});
    });
  }
  std::copy_n(rows.mean_high().begin(), n, core.arrays.mean_high.begin());
  std::copy_n(rows.mean_low().begin(), n, core.arrays.mean_low.begin());
  for (std::size_t o = 0; o < l; ++o) {
    std::copy_n(weights.row(o), n, core.weights(o));
    core.arrays.outputs[o] = {rows.mean_high()[n + o], rows.mean_low()[n + o]};
  }
  core.weight_sum = rows.weight_sum();
  core.rows_seen = m;
  return true;
}

}  // namespace fitlet::ridge
