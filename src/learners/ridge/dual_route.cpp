#include "learners/ridge/dual_route.hpp"

#include <algorithm>
#include <cmath>
#include <optional>

#include "fitlet/error.hpp"
#include "learners/ridge/centred_rows.hpp"
#include "learners/ridge/conjugate_gradients.hpp"
#include "learners/ridge/distinct_rows.hpp"
#include "learners/ridge/gram_route.hpp"
#include "linalg/triangular.hpp"
#include "linalg/vectors.hpp"
#include "runtime/threads.hpp"

namespace fitlet::ridge {
namespace {

/// Solves by factoring K + alpha I, unless rounding would be magnified more than `most_inflation`.
std::optional<PaddedMatrix> solve_directly(const CentredRows& rows, PaddedMatrix kernel,
                                           std::size_t features, double alpha,
                                           double most_inflation, const runtime::Context& context) {
  const std::size_t m = rows.targets().columns();
  const std::size_t l = rows.targets().rows();
  PaddedMatrix inverse_root = kernel.rows() == m ? std::move(kernel) : rows.kernel();
  for (std::size_t i = 0; i < m; ++i) inverse_root(i, i) += alpha;
  if (!linalg::invert_cholesky(inverse_root.block(), context)) return std::nullopt;
  const std::vector<double> variances = linalg::column_squares(inverse_root);
  double inflation = 0.0;
  double largest_magnitude = 0.0;
  double largest_variance = 0.0;
  for (std::size_t i = 0; i < m; ++i) {
    inflation = std::max(inflation, variances[i] * (rows.magnitude(i) + alpha));
    largest_magnitude = std::max(largest_magnitude, rows.magnitude(i));
    if (rows.magnitude(i) > 0.0) largest_variance = std::max(largest_variance, variances[i]);
  }
  // A wild cell leaves K well scaled, but multiplies the rounding that other rows put in its
  // weight.
  inflation = std::max(inflation, std::sqrt(largest_magnitude * largest_variance));
  if (!(inflation <= most_inflation)) return std::nullopt;

  PaddedMatrix dual(l, m);
  PaddedMatrix weights(l, features);
  const int rounds = inflation <= 1e4 ? 1 : inflation <= 1e7 ? 2 : 3;
  for (int round = 0; round < rounds; ++round) {
    PaddedMatrix change = rows.targets();
    if (round > 0) rows.subtract_fitted(weights, change);
    for (std::size_t o = 0; o < l; ++o) linalg::add_scaled(change.row(o), -alpha, dual.row(o), m);
    linalg::multiply_lower(inverse_root, change, context);
    linalg::multiply_lower_transposed(inverse_root, change, context);
    for (std::size_t o = 0; o < l; ++o) linalg::add_scaled(dual.row(o), 1.0, change.row(o), m);
    rows.add_combination(change, weights);
  }
  return weights;
}

/// The steps of conjugate gradients that would take half as long as a factorisation, or 0 if so few
/// are not worth trying.
std::size_t affordable_steps(const Core& core, const Batch& batch) {
  constexpr double fewest_useful = 30;
  constexpr double most = 20'000;
  const SparseView* const x = sparse_enough(batch.x);
  if (x == nullptr || core.outputs() == 0) return 0;
  const double direct = is_wide(batch.x) ? std::pow(batch.rows(), 3) / 2.0 : gram_work(core, batch);
  const double steps = 0.5 * direct / gradient_step_work(*x, core.outputs());
  return steps < fewest_useful ? 0 : static_cast<std::size_t>(std::min(steps, most));
}

std::optional<PaddedMatrix> solve(const Core& core, const Batch& batch, const CentredRows& rows,
                                  PaddedMatrix kernel, RidgeRoute& route) {
  const double alpha = core.options.alpha;
  if (const std::size_t steps = affordable_steps(core, batch); steps > 0) {
    route = RidgeRoute::conjugate_gradients;
    if (auto weights = solve_by_conjugate_gradients(rows, alpha, steps)) return weights;
    if (batch.rows() >= OnlineRidge::most_online_features) return std::nullopt;
  }
  if (!is_wide(batch.x)) return std::nullopt;
  route = RidgeRoute::dual;
  // Where the covariance form is cheap to fall back on, less rounding is put up with.
  const std::size_t n = core.features();
  return solve_directly(rows, std::move(kernel), n, alpha,
                        n <= OnlineRidge::most_features_to_go_on ? 1e6 : 1e10, rows.context());
}

}  // namespace

bool is_wide(const Inputs& x) {
  constexpr std::size_t least_features = 128;
  if (x.features() > OnlineRidge::most_features_to_go_on) return x.rows() < x.features();
  return x.features() >= least_features && 4 * x.rows() <= 3 * x.features();
}

bool fit_dual(Learner& learner, const Batch& batch) {
  const RidgeOptions& options = learner.core.options;
  if (options.forgetting < 1.0 || options.window != 0 || batch.rows() == 0) return false;
  if (!is_wide(batch.x) && affordable_steps(learner.core, batch) == 0) return false;
  const double work = std::pow(batch.rows(), 2) * static_cast<double>(batch.x.features());
  const runtime::Context context = runtime::Context(options.n_jobs).for_work(work);
  if (fit_dual(learner, batch, CentredRows(batch, options.fit_intercept, context), {})) return true;
  if (const auto distinct = is_wide(batch.x) ? DistinctRows::of(batch) : std::nullopt) {
    const Batch merged(batch.x, distinct->targets, distinct->weights);
    if (fit_dual(learner, batch, CentredRows(merged, options.fit_intercept, context), {}))
      return true;
  }
  if (learner.core.features() <= OnlineRidge::most_online_features) return false;
  throw InvalidInput(
      "these rows are too nearly dependent, or their features too unequal in scale, for an "
      "accurate fit with this alpha; raise alpha or rescale the features");
}

bool fit_dual(Learner& learner, const Batch& batch, const CentredRows& rows, PaddedMatrix kernel) {
  Core& core = learner.core;
  const std::size_t m = batch.rows();
  const std::size_t n = core.features();
  const std::size_t l = core.outputs();
  RidgeRoute route = RidgeRoute::none;
  const std::optional<PaddedMatrix> weights = solve(core, batch, rows, std::move(kernel), route);
  if (!weights) return false;

  if (n <= OnlineRidge::most_features_to_go_on)
    learner.deferred =
        std::make_shared<DeferredCovariance>(batch, runtime::Context(core.options.n_jobs));
  std::copy_n(rows.mean_high().begin(), n, core.arrays.mean_high.begin());
  std::copy_n(rows.mean_low().begin(), n, core.arrays.mean_low.begin());
  for (std::size_t o = 0; o < l; ++o) {
    std::copy_n(weights->row(o), n, core.weights(o));
    core.arrays.outputs[o] = {rows.mean_high()[n + o], rows.mean_low()[n + o]};
  }
  core.weight_sum = rows.weight_sum();
  core.rows_seen = m;
  core.report.route = route;
  learner.note_inputs(batch.x.given());
  return true;
}

}  // namespace fitlet::ridge
