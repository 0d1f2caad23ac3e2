#include "learners/svm/linear_start.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "learners/linear/solver.hpp"

namespace fitlet::svm {
namespace {

/// Below this many rows, SMO alone is done as soon. So it is if the rows are dense and fewer than
/// twice their features, since the kernel matrix is then the smaller one.
constexpr std::size_t least_rows = 1000;

/// The duality gap to reach. With a larger one SMO has many steps left, each of which costs a pass
/// over the rows; a smaller one is finer than SMO's own rule. Newton's method gets there quickly.
constexpr double newton_gap = 1e-8;
constexpr double coordinates_gap = 1e-5;

/// The linear solvers penalise the intercept, and so leave the betas a sum of intercept /
/// constant^2. Moving the targets by the intercept and solving again takes that toward 0. It is
/// done at most so often, until the sum is this share of a typical beta; SMO spreads what is left.
constexpr int most_target_moves = 4;
constexpr double negligible_sum = 0.01;

/// The constant column, as a multiple of a typical row's length. Newton's method takes any size,
/// and needs one round with this one; coordinate descent would crawl.
constexpr double newton_constant = 1e3;

double typical_length(const kernel::KernelMatrix& matrix, std::size_t rows) {
  double sum = 0;
  for (RowIndex row = 0; row < rows; ++row) sum += matrix.diagonal(row);
  return sum > 0 ? std::sqrt(sum / static_cast<double>(rows)) : 1.0;
}

bool by_newton(const linear::Design& x) {
  return linear::Solver::starts_with_newton(x, {.loss = LinearLoss::hinge});
}

bool pays(std::size_t rows, std::size_t features, bool sparse) {
  return rows >= least_rows && (sparse || rows >= 2 * features);
}

}  // namespace

std::unique_ptr<LinearStart> LinearStart::for_fit(const Samples& x,
                                                  const kernel::KernelMatrix& matrix,
                                                  const SvmOptions& options) {
  // A limit on the iterations counts SMO's steps, and asks for a fit that stops after them.
  const bool applies = options.kernel == KernelType::linear && options.max_iter < 0 &&
                       (options.type == SvmType::c_svc || options.type == SvmType::epsilon_svr);
  if (!applies || !pays(x.rows(), x.columns(), x.sparse() != nullptr)) return nullptr;
  return std::make_unique<LinearStart>(x, matrix, runtime::Context(options.n_jobs));
}

LinearStart::LinearStart(const Samples& x, const kernel::KernelMatrix& matrix,
                         const runtime::Context& context)
    : x_(x, 0, context) {
  x_.set_constant(typical_length(matrix, x.rows()) * (by_newton(x_) ? newton_constant : 1));
}

bool LinearStart::seed(Dual& dual, double safe, const runtime::Context& context) const {
  if (!pays(dual.size(), x_.features(), x_.sparse() != nullptr)) return false;
  if (!(std::max(std::ranges::max(dual.upper), -std::ranges::min(dual.lower)) < safe)) return false;
  // The variables are in runs of increasing rows, one for each class.
  const auto cut =
      static_cast<std::size_t>(std::ranges::is_sorted_until(dual.rows) - dual.rows.begin());
  const auto row_of = [&](RowIndex i) { return dual.rows[i]; };
  std::vector<RowIndex> order(dual.size());
  std::ranges::merge(row_range(0, cut), row_range(cut, dual.size()), order.begin(), {}, row_of,
                     row_of);
  linear::Terms terms;
  terms.resize(order.size());
  for (std::size_t k = 0; k < order.size(); ++k) {
    const RowIndex i = order[k];
    terms.rows[k] = dual.rows[i];
    terms.lower[k] = dual.upper[i] > 0 ? dual.gradient[i] - dual.epsilon : -linear::unbounded;
    terms.upper[k] = dual.lower[i] < 0 ? dual.gradient[i] + dual.epsilon : linear::unbounded;
    terms.weight[k] = std::max(dual.upper[i], -dual.lower[i]);
  }

  const LinearOptions options{.loss = LinearLoss::epsilon_insensitive,
                              .tol = by_newton(x_) ? newton_gap : coordinates_gap};
  linear::Solver solver(x_, terms, options);
  for (int round = 0; round < most_target_moves; ++round) {
    const linear::Solution& solution = solver.solve_quickly(1.0, context);
    if (!std::isfinite(solution.report.objective)) return round > 0;
    double sum = 0;
    double size = 0;
    double count = 0;
    for (std::size_t k = 0; k < order.size(); ++k) {
      const double beta = dual.beta[order[k]] = solution.multipliers[k] * terms.weight[k];
      sum += beta;
      size += std::abs(beta);
      count += beta != 0 ? 1 : 0;
    }
    if (std::abs(sum) * count <= negligible_sum * size) break;
    const double intercept = solver.take_intercept();
    for (double& lower : terms.lower) lower -= intercept;
    for (double& upper : terms.upper) upper -= intercept;
  }
  return true;
}

}  // namespace fitlet::svm
