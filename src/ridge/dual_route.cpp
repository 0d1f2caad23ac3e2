#include "ridge/dual_route.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "compute/threads.hpp"
#include "compute/triangular.hpp"
#include "compute/vectors.hpp"
#include "fitlet/error.hpp"
#include "ridge/centred_rows.hpp"

namespace fitlet::ridge {
namespace {

/// Solves by factoring K + alpha I, unless rounding would be magnified more than `most_inflation`.
std::optional<PaddedMatrix> solve_directly(const CentredRows& rows, PaddedMatrix kernel,
                                           std::size_t features, double alpha,
                                           double most_inflation, std::size_t threads) {
  const std::size_t m = rows.targets().columns();
  const std::size_t l = rows.targets().rows();
  PaddedMatrix inverse_root = kernel.rows() == m ? std::move(kernel) : rows.kernel();
  for (std::size_t i = 0; i < m; ++i) inverse_root(i, i) += alpha;
  if (!compute::invert_cholesky(inverse_root.block(), threads)) return std::nullopt;
  const std::vector<double> variances = compute::column_squares(inverse_root);
  double inflation = 0.0;
  for (std::size_t i = 0; i < m; ++i)
    inflation = std::max(inflation, variances[i] * (rows.magnitude(i) + alpha));
  if (!(inflation <= most_inflation)) return std::nullopt;

  PaddedMatrix dual(l, m);
  PaddedMatrix weights(l, features);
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
  return weights;
}

/// Solves one output by conjugate gradients, if that is proved accurate within `most_steps`.
///
/// A dual residual r leaves the weights off by Z'(K + alpha I)^-1 r, at most |r| / (2 sqrt(alpha)).
bool solve_iteratively(const CentredRows& rows, std::size_t output, double alpha,
                       std::size_t most_steps, std::span<double> result) {
  constexpr double aim = 1e-11;
  constexpr double enough = 1e-9;
  const std::size_t m = rows.targets().columns();
  const std::size_t n = result.size();
  const double* const targets = rows.targets().row(output);
  const auto norm = [](const PaddedMatrix& v) {
    return std::sqrt(compute::dot(v.row(0), v.row(0), v.columns()));
  };
  PaddedMatrix dual(1, m);
  PaddedMatrix residual(1, m);
  PaddedMatrix direction(1, m);
  PaddedMatrix descent(1, m);
  PaddedMatrix weights(1, n);
  PaddedMatrix change(1, n);
  const auto within = [&](double error) {
    return norm(residual) <= 2.0 * std::sqrt(alpha) * error * norm(weights);
  };

  std::copy_n(targets, m, residual.row(0));
  double previous = HUGE_VAL;
  for (std::size_t step = 0; step < most_steps && !within(aim); ++step) {
    // Preconditioned by the rows' squared lengths.
    double size = 0.0;
    for (std::size_t i = 0; i < m; ++i) {
      descent(0, i) = residual(0, i) / (rows.magnitude(i) + alpha);
      size += descent(0, i) * residual(0, i);
    }
    for (std::size_t i = 0; i < m; ++i) {
      direction(0, i) = descent(0, i) + size / previous * direction(0, i);
      descent(0, i) = -alpha * direction(0, i);
    }
    previous = size;
    std::fill_n(change.row(0), n, 0.0);
    rows.add_combination(direction, change);
    rows.subtract_fitted(change, descent);
    const double length = -size / compute::dot(direction.row(0), descent.row(0), m);
    if (!std::isfinite(length)) break;
    compute::add_scaled(dual.row(0), length, direction.row(0), m);
    compute::add_scaled(weights.row(0), length, change.row(0), n);
    compute::add_scaled(residual.row(0), length, descent.row(0), m);
  }
  // The running residual drifts from the true one, and only the true one is proof.
  for (std::size_t i = 0; i < m; ++i) residual(0, i) = targets[i] - alpha * dual(0, i);
  std::fill_n(weights.row(0), n, 0.0);
  rows.add_combination(dual, weights);
  rows.subtract_fitted(weights, residual);
  std::copy_n(weights.row(0), n, result.begin());
  return within(enough);
}

/// Tries conjugate gradients for as long as half of the direct solution would take, then that.
std::optional<PaddedMatrix> solve(const CentredRows& rows, PaddedMatrix kernel,
                                  std::size_t features, double alpha, std::size_t threads) {
  constexpr double scattered_cost = 25.0;
  constexpr double fewest_useful_steps = 30;
  constexpr double most_steps = 20'000;
  const auto m = static_cast<double>(rows.targets().columns());
  const std::size_t l = rows.targets().rows();
  const double step_cost = scattered_cost * static_cast<double>(l) *
                           (2.0 * rows.entries() + m + static_cast<double>(features));
  const double steps = std::min(most_steps, 0.5 * (m * m * m / 3.0) / step_cost);
  PaddedMatrix weights(l, features);
  bool solved = steps >= fewest_useful_steps;
  for (std::size_t o = 0; solved && o < l; ++o) {
    solved = solve_iteratively(rows, o, alpha, static_cast<std::size_t>(steps),
                               {weights.row(o), features});
  }
  if (solved) return weights;
  if (m >= static_cast<double>(std::min(features, OnlineRidge::most_online_features)))
    return std::nullopt;
  // Where the covariance form is cheap to fall back on, less rounding is put up with.
  return solve_directly(rows, std::move(kernel), features, alpha,
                        features <= most_features_to_keep_rows ? 1e6 : 1e10, threads);
}

}  // namespace

bool is_wide(const Inputs& x, const RidgeOptions& options) {
  constexpr std::size_t least_features = 128;
  if (options.forgetting < 1.0 || options.window != 0 || x.rows() == 0) return false;
  if (x.features() > most_features_to_keep_rows)
    return x.rows() < x.features() || x.sparse() != nullptr;
  return x.features() >= least_features && 4 * x.rows() <= 3 * x.features();
}

bool fit_dual(Learner& learner, const Batch& batch) {
  const RidgeOptions& options = learner.core.options;
  const double work = std::pow(batch.rows(), 2) * static_cast<double>(batch.x.features());
  const std::size_t threads = compute::threads_for(work, options.n_jobs);
  return fit_dual(learner, batch, CentredRows(batch, options.fit_intercept, threads), {});
}

bool fit_dual(Learner& learner, const Batch& batch, const CentredRows& rows, PaddedMatrix kernel) {
  Core& core = learner.core;
  const std::size_t m = batch.rows();
  const std::size_t n = core.features();
  const std::size_t l = core.outputs();
  const std::size_t threads = rows.threads();
  const std::optional<PaddedMatrix> weights =
      solve(rows, std::move(kernel), n, core.options.alpha, threads);
  if (!weights && n <= OnlineRidge::most_online_features) return false;
  if (!weights) {
    throw InvalidInput(
        "these rows are too nearly dependent, or their features too unequal in scale, for an "
        "accurate fit with this alpha; raise alpha or rescale the features");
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
    std::copy_n(weights->row(o), n, core.weights(o));
    core.arrays.outputs[o] = {rows.mean_high()[n + o], rows.mean_low()[n + o]};
  }
  core.weight_sum = rows.weight_sum();
  core.rows_seen = m;
  return true;
}

}  // namespace fitlet::ridge
