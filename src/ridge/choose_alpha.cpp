#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "compute/threads.hpp"
#include "compute/tridiagonal.hpp"
#include "compute/vectors.hpp"
#include "fitlet/error.hpp"
#include "fitlet/ridge_search.hpp"
#include "ridge/centred_rows.hpp"
#include "ridge/dual_route.hpp"
#include "ridge/gram_route.hpp"
#include "ridge/learner.hpp"
#include "ridge/pipeline.hpp"
#include "ridge/predict.hpp"

namespace fitlet {
namespace {

using compute::Block;
using compute::PaddedMatrix;
using compute::Panels;
using compute::Shape;
using compute::Tridiagonal;
using ridge::Batch;
using ridge::Core;
using ridge::Learner;

/// Leaving a row out divides its residual by 1 - leverage, unless that is all rounding.
double left_out_square(double residual, double remaining) {
  constexpr double least_remaining = 1e-13;
  const double error = residual / remaining;
  return remaining > least_remaining ? error * error : HUGE_VAL;
}

/// Every larger alpha, from a model fitted with a small one.
///
/// With C = M'M and M M' = Q T Q', adding e to the penalty makes the covariance
/// P'(I + e T)^-1 P for P = Q'M. The data's own scales never enter T's rounding errors, which is
/// not so for the eigenvectors of X'X.
class AlphaPath {
 public:
  AlphaPath(const Core& core, std::span<const double> alphas, std::size_t threads)
      : core_(core), n_(core.features()), l_(core.outputs()), threads_(threads) {
    PaddedMatrix basis = core.inverse_root();
    PaddedMatrix square(n_, n_);
    panels_.assign(basis.view(), Shape::lower, threads);
    compute::add_product(square.block(), panels_, panels_,
                         {.result = Shape::lower, .threads = threads});
    const Tridiagonal tridiagonal(std::move(square));
    tridiagonal.rotate(basis, threads);

    // Below P go the weights for each alpha and output: W - e P'(I + e T)^-1 P W.
    PaddedMatrix stacked(compute::padded(n_) + alphas.size() * l_, n_);
    PaddedMatrix rotated(l_, n_);
    for (std::size_t j = 0; j < n_; ++j) {
      std::copy_n(basis.row(j), n_, stacked.row(j));
      for (std::size_t o = 0; o < l_; ++o)
        rotated(o, j) = compute::dot(basis.row(j), core.weights(o), n_);
    }
    PaddedMatrix changes(alphas.size() * l_, n_);
    for (std::size_t a = 0; a < alphas.size(); ++a) {
      const double extra = alphas[a] - core.options.alpha;
      factors_.push_back(tridiagonal.shifted(1.0, extra));
      for (std::size_t o = 0; o < l_; ++o) {
        compute::add_scaled(changes.row(a * l_ + o), -extra, rotated.row(o), n_);
        factors_.back().solve(changes.row(a * l_ + o));
        std::copy_n(core.weights(o), n_, stacked.row(compute::padded(n_) + a * l_ + o));
      }
    }
    panels_.assign(basis.transposed(), Shape::full, threads);
    compute::add_product(stacked.block().part(compute::padded(n_), 0, changes.rows(), n_),
                         Panels(changes.view()), panels_, {.threads = threads});
    panels_.assign(stacked.view(), Shape::full, threads);
  }

  /// Sums of the weighted squared leave-one-out errors.
  [[nodiscard]] std::vector<double> error_sums(const Batch& batch) const {
    std::vector<Scratch> scratch(
        threads_,
        Scratch{PaddedMatrix(panels_.rows(), run), PaddedMatrix(factors_.size(), run), {}});
    ridge::visit_centred_rows(core_, batch.x, run, threads_,
                              [&](std::size_t first, const Block& rows, std::size_t member) {
                                add_errors(batch, first, rows, scratch[member]);
                              });
    std::vector<double> sums(factors_.size());
    for (const Scratch& part : scratch) {
      for (std::size_t a = 0; a < sums.size(); ++a) {
        sums[a] = std::accumulate(part.errors.row(a), part.errors.row(a) + run, sums[a]);
      }
    }
    return sums;
  }

 private:
  static constexpr std::size_t run = 96;

  struct Scratch {
    PaddedMatrix projected;
    /// By alpha and place in the run, so that summing needs no reduction.
    PaddedMatrix errors;
    Panels rows;
  };

  void add_errors(const Batch& batch, std::size_t first, const Block& rows,
                  Scratch& scratch) const {
    const std::size_t count = rows.rows;
    const Block projected = scratch.projected.block();
    scratch.rows.assign(rows.view());
    compute::add_product(projected, panels_, scratch.rows, {.accumulate = false});

    double weights[run];
    double targets[run];
    double leverages[run];
    for (std::size_t i = 0; i < count; ++i) weights[i] = batch.weight(first + i);
    // Each fit becomes a residual.
    const auto fits = [&](std::size_t a, std::size_t o) {
      return projected.row(compute::padded(n_) + a * l_ + o);
    };
    for (std::size_t o = 0; o < l_; ++o) {
      const double offset = ridge::fit_at_mean_high(core_, o);
      for (std::size_t i = 0; i < count; ++i) targets[i] = batch.y(first + i, o) - offset;
      for (std::size_t a = 0; a < factors_.size(); ++a)
        compute::add_scaled(fits(a, o), -1.0, targets, count);
    }
    const double of_intercept = core_.options.fit_intercept ? 1.0 / core_.weight_sum : 0.0;
    for (std::size_t a = 0; a < factors_.size(); ++a) {
      factors_[a].quadratic_forms(projected.part(0, 0, n_, count), leverages);
      double* const errors = scratch.errors.row(a);
      for (std::size_t o = 0; o < l_; ++o) {
        const double* const residuals = fits(a, o);
        for (std::size_t i = 0; i < count; ++i) {
          errors[i] +=
              weights[i] *
              left_out_square(residuals[i], 1.0 - weights[i] * (leverages[i] + of_intercept));
        }
      }
    }
  }

  const Core& core_;
  std::size_t n_;
  std::size_t l_;
  std::size_t threads_;
  std::vector<Tridiagonal::Shifted> factors_;
  Panels panels_;
};

/// With fewer rows than features: G = (K + alpha I)^-1 gives row i the error (G t)_i / G_ii.
/// Returns nothing if rounding in K would show.
std::optional<std::vector<double>> dual_error_sums(const Batch& batch,
                                                   const ridge::CentredRows& rows,
                                                   const PaddedMatrix& kernel,
                                                   std::span<const double> alphas) {
  constexpr double most_inflation = 1e8;
  const std::size_t m = batch.rows();
  const std::size_t threads = rows.threads();
  const Tridiagonal tridiagonal(kernel);
  PaddedMatrix basis(m, m);
  double magnitude = 0.0;
  for (std::size_t i = 0; i < m; ++i) {
    basis(i, i) = 1.0;
    magnitude = std::max(magnitude, rows.magnitude(i));
  }
  tridiagonal.rotate(basis, threads);
  const PaddedMatrix& targets = rows.targets();
  PaddedMatrix rotated(targets.rows(), m);
  compute::dot_rows(targets.row(0), targets.rows(), targets.stride(), basis.block(),
                    rotated.block());
  const Panels back(basis.transposed(), Shape::full, threads);

  std::vector<double> sums;
  std::vector<double> diagonal(compute::padded(m));
  for (const double alpha : alphas) {
    const Tridiagonal::Shifted factors = tridiagonal.shifted(alpha, 1.0);
    factors.quadratic_forms(basis.block(), diagonal.data());
    PaddedMatrix dual = rotated;
    for (std::size_t o = 0; o < dual.rows(); ++o) factors.solve(dual.row(o));
    compute::add_product(dual.block(), Panels(dual.view()), back, {.accumulate = false});
    double& sum = sums.emplace_back();
    for (std::size_t i = 0; i < m; ++i) {
      if (batch.weight(i) == 0.0) continue;
      if (!(diagonal[i] > 0.0 && diagonal[i] * magnitude <= most_inflation)) return std::nullopt;
      // The intercept takes the null direction whole, whatever alpha is.
      const double remaining =
          diagonal[i] - std::pow(rows.null_direction()[i], 2) / (rows.lift() + alpha);
      for (std::size_t o = 0; o < dual.rows(); ++o)
        sum += left_out_square(dual(o, i) / diagonal[i], remaining / diagonal[i]);
    }
  }
  return sums;
}

Learner with_alpha(const Learner& blank, double alpha) {
  RidgeOptions options = blank.core.options;
  options.alpha = alpha;
  return Learner(Core(blank.core.features(), blank.core.outputs(), options), blank.map);
}

/// Also leaves the model for the smallest alpha in `smallest`.
std::vector<double> primal_error_sums(const Learner& blank, const Batch& batch,
                                      std::span<const double> alphas, std::size_t threads,
                                      std::optional<Learner>& smallest) {
  // T's rounding errors grow by the ratio of the alphas.
  constexpr double widest_span = 1.001e8;
  std::vector<double> sorted(alphas.begin(), alphas.end());
  std::ranges::sort(sorted);
  std::vector<double> sums(alphas.size());
  for (auto begin = sorted.begin(); begin != sorted.end();) {
    const std::span<const double> span(begin,
                                       std::ranges::upper_bound(sorted, *begin * widest_span));
    Learner base = with_alpha(blank, *begin);
    ridge::learn_batch(base.core, batch);
    const std::vector<double> found = AlphaPath(base.core, span, threads).error_sums(batch);
    for (std::size_t k = 0; k < span.size(); ++k) {
      for (std::size_t a = 0; a < alphas.size(); ++a) {
        if (alphas[a] == span[k]) sums[a] = found[k];
      }
    }
    if (!smallest) smallest = std::move(base);
    begin += std::ssize(span);
  }
  return sums;
}

OnlineRidge with_penalty_raised(Learner learner, double alpha) {
  Core& core = learner.core;
  ridge::Pipeline pipeline(core, core.features());
  for (std::size_t j = 0; j < core.features(); ++j)
    core.add_penalty(pipeline, j, alpha - core.options.alpha);
  pipeline.finish();
  core.options.alpha = alpha;
  std::ranges::fill(core.penalty, alpha);
  return OnlineRidge(std::move(learner));
}

}  // namespace

std::vector<double> default_alphas() {
  std::vector<double> alphas;
  for (int half_decades = -6; half_decades <= 10; ++half_decades)
    alphas.push_back(std::pow(10.0, 0.5 * half_decades));
  return alphas;
}

AlphaSearch choose_alpha(const Samples& x, const MatrixView& y, std::span<const double> alphas,
                         const RidgeOptions& options, std::span<const double> weights) {
  if (alphas.empty()) throw InvalidInput("alphas is empty");
  RidgeOptions checked = options;
  for (const double alpha : alphas) {
    checked.alpha = alpha;
    ridge::require_valid_options(checked);
  }
  ridge::require_all_rows_count(options, "choose alpha for");
  const Learner blank = ridge::blank_learner(x.columns(), y.columns(), checked);
  const Batch batch = blank.batch(x, y, weights);
  ridge::require_rows_to_leave_out(batch);
  const std::size_t m = batch.rows();
  const std::size_t n = blank.core.features();
  const std::size_t threads =
      compute::threads_for(static_cast<double>(m * n * (n + 100)), options.n_jobs);

  std::optional<std::vector<double>> errors;
  std::optional<Learner> smallest;
  std::optional<ridge::CentredRows> rows;
  PaddedMatrix kernel;
  if (m <= n) {
    kernel = rows.emplace(batch, options.fit_intercept, threads).kernel();
    errors = dual_error_sums(batch, *rows, kernel, alphas);
  }
  if (!errors) errors = primal_error_sums(blank, batch, alphas, threads, smallest);
  for (double& error : *errors) error /= static_cast<double>(m * y.columns());
  const auto best = std::ranges::min_element(*errors);
  if (!std::isfinite(*best)) {
    throw InvalidInput(
        "one row decides its own prediction at every alpha; try larger alphas, or rescale the "
        "features");
  }

  const double alpha = alphas[static_cast<std::size_t>(best - errors->begin())];
  if (smallest && m > 3 * n) return {*errors, with_penalty_raised(std::move(*smallest), alpha)};
  Learner learner = with_alpha(blank, alpha);
  if (!rows || !ridge::is_wide(batch.x, options) ||
      !ridge::fit_dual(learner, batch, *rows, std::move(kernel))) {
    ridge::learn_batch(learner.core, batch);
  }
  return {*errors, OnlineRidge(std::move(learner))};
}

}  // namespace fitlet
