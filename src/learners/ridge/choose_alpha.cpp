#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <utility>

#include "fitlet/error.hpp"
#include "fitlet/ridge_search.hpp"
#include "learners/ridge/centred_rows.hpp"
#include "learners/ridge/dual_route.hpp"
#include "learners/ridge/gram_route.hpp"
#include "learners/ridge/learner.hpp"
#include "learners/ridge/pipeline.hpp"
#include "learners/ridge/predict.hpp"
#include "linalg/tridiagonal.hpp"
#include "linalg/vectors.hpp"
#include "runtime/threads.hpp"

namespace fitlet {
namespace {

using linalg::Block;
using linalg::PaddedMatrix;
using linalg::Panels;
using linalg::Shape;
using linalg::Tridiagonal;
using ridge::Batch;
using ridge::Core;
using ridge::Learner;

// Leaving a row out divides its residual by 1 - leverage. Below this, that is too much rounding.
constexpr double least_remaining = 1e-9;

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
    linalg::add_product(square.block(), panels_, panels_,
                        {.result = Shape::lower, .threads = threads});
    const Tridiagonal tridiagonal(std::move(square));
    tridiagonal.rotate(basis, threads);

    // Below P go the weights for each alpha and output: W - e P'(I + e T)^-1 P W.
    PaddedMatrix stacked(runtime::padded(n_) + alphas.size() * l_, n_);
    PaddedMatrix rotated(l_, n_);
    for (std::size_t j = 0; j < n_; ++j) {
      std::copy_n(basis.row(j), n_, stacked.row(j));
      for (std::size_t o = 0; o < l_; ++o)
        rotated(o, j) = linalg::dot(basis.row(j), core.weights(o), n_);
    }
    PaddedMatrix changes(alphas.size() * l_, n_);
    for (std::size_t a = 0; a < alphas.size(); ++a) {
      const double extra = alphas[a] - core.options.alpha;
      factors_.push_back(tridiagonal.shifted(1.0, extra));
      for (std::size_t o = 0; o < l_; ++o) {
        linalg::add_scaled(changes.row(a * l_ + o), -extra, rotated.row(o), n_);
        factors_.back().solve(changes.row(a * l_ + o));
        std::copy_n(core.weights(o), n_, stacked.row(runtime::padded(n_) + a * l_ + o));
      }
    }
    panels_.assign(basis.transposed(), Shape::full, threads);
    linalg::add_product(stacked.block().part(runtime::padded(n_), 0, changes.rows(), n_),
                        Panels(changes.view()), panels_, {.threads = threads});
    panels_.assign(stacked.view(), Shape::full, threads);
  }

  /// Sums of the weighted squared leave-one-out errors, but for the rows that have too much
  /// leverage for that, which are listed in `decisive`.
  [[nodiscard]] std::vector<double> error_sums(const Batch& batch,
                                               std::vector<std::size_t>& decisive) const {
    std::vector<Scratch> scratch(threads_, make_scratch());
    ridge::visit_centred_rows(core_, batch.x, run, threads_,
                              [&](std::size_t first, const Block& rows, std::size_t member) {
                                find_residuals(batch, first, rows, scratch[member]);
                                add_errors(batch, first, rows.rows, scratch[member]);
                              });
    std::vector<double> sums(factors_.size());
    for (const Scratch& part : scratch) {
      decisive.insert(decisive.end(), part.decisive.begin(), part.decisive.end());
      for (std::size_t a = 0; a < sums.size(); ++a) {
        sums[a] = std::accumulate(part.errors.row(a), part.errors.row(a) + run, sums[a]);
      }
    }
    return sums;
  }

  /// Adds the weighted squared errors of a row that the model has not learned.
  void add_held_out(const Batch& batch, std::size_t row, std::vector<double>& sums) const {
    Scratch scratch = make_scratch();
    PaddedMatrix centred(1, n_);
    batch.x.load(row, core_.arrays.mean_high.data(), centred.block());
    find_residuals(batch, row, centred.block(), scratch);
    for (std::size_t a = 0; a < sums.size(); ++a) {
      for (std::size_t o = 0; o < l_; ++o)
        sums[a] += batch.weight(row) * std::pow(*residuals(scratch, a, o), 2);
    }
  }

 private:
  static constexpr std::size_t run = 96;

  struct Scratch {
    PaddedMatrix projected;
    /// By alpha and place in the run, so that summing needs no reduction.
    PaddedMatrix errors;
    Panels rows;
    std::vector<std::size_t> decisive;
  };

  [[nodiscard]] Scratch make_scratch() const {
    return {PaddedMatrix(panels_.rows(), run), PaddedMatrix(factors_.size(), run)};
  }

  [[nodiscard]] double* residuals(Scratch& scratch, std::size_t alpha, std::size_t output) const {
    return scratch.projected.row(runtime::padded(n_) + alpha * l_ + output);
  }

  void find_residuals(const Batch& batch, std::size_t first, const Block& rows,
                      Scratch& scratch) const {
    scratch.rows.assign(rows.view());
    linalg::add_product(scratch.projected.block(), panels_, scratch.rows, {.accumulate = false});
    double targets[run];
    for (std::size_t o = 0; o < l_; ++o) {
      const double offset = ridge::fit_at_mean_high(core_, o);
      for (std::size_t i = 0; i < rows.rows; ++i) targets[i] = batch.y(first + i, o) - offset;
      for (std::size_t a = 0; a < factors_.size(); ++a)
        linalg::add_scaled(residuals(scratch, a, o), -1.0, targets, rows.rows);
    }
  }

  void add_errors(const Batch& batch, std::size_t first, std::size_t count,
                  Scratch& scratch) const {
    const double of_intercept = core_.options.fit_intercept ? 1.0 / core_.weight_sum : 0.0;
    double weights[run];
    double scales[run];
    for (std::size_t i = 0; i < count; ++i) weights[i] = batch.weight(first + i);
    for (std::size_t a = 0; a < factors_.size(); ++a) {
      factors_[a].quadratic_forms(scratch.projected.block().part(0, 0, n_, count), scales);
      // The first alpha is the smallest, at which leverage is highest.
      for (std::size_t i = 0; a == 0 && i < count; ++i) {
        if (1.0 - weights[i] * (scales[i] + of_intercept) > least_remaining) continue;
        scratch.decisive.push_back(first + i);
        weights[i] = 0.0;
      }
      for (std::size_t i = 0; i < count; ++i) {
        const double remaining = 1.0 - weights[i] * (scales[i] + of_intercept);
        scales[i] = weights[i] / (remaining * remaining);
      }
      for (std::size_t o = 0; o < l_; ++o) {
        const double* const values = residuals(scratch, a, o);
        for (std::size_t i = 0; i < count; ++i)
          scratch.errors(a, i) += scales[i] * values[i] * values[i];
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
  linalg::dot_rows(targets.row(0), targets.rows(), targets.stride(), basis.block(),
                   rotated.block());
  const Panels back(basis.transposed(), Shape::full, threads);

  std::vector<double> sums;
  std::vector<double> diagonal(runtime::padded(m));
  for (const double alpha : alphas) {
    const Tridiagonal::Shifted factors = tridiagonal.shifted(alpha, 1.0);
    factors.quadratic_forms(basis.block(), diagonal.data());
    PaddedMatrix dual = rotated;
    for (std::size_t o = 0; o < dual.rows(); ++o) factors.solve(dual.row(o));
    linalg::add_product(dual.block(), Panels(dual.view()), back, {.accumulate = false});
    double& sum = sums.emplace_back();
    for (std::size_t i = 0; i < m; ++i) {
      if (batch.weight(i) == 0.0) continue;
      if (!(diagonal[i] > 0.0 && diagonal[i] * magnitude <= most_inflation)) return std::nullopt;
      // The intercept takes the null direction whole, whatever alpha is.
      const double remaining =
          diagonal[i] - std::pow(rows.null_direction()[i], 2) / (rows.lift() + alpha);
      if (!(remaining > least_remaining * diagonal[i])) return std::nullopt;
      for (std::size_t o = 0; o < dual.rows(); ++o) sum += std::pow(dual(o, i) / remaining, 2);
    }
  }
  return sums;
}

Learner with_alpha(const Learner& blank, double alpha) {
  RidgeOptions options = blank.core.options;
  options.alpha = alpha;
  return Learner(Core(blank.core.features(), blank.core.outputs(), options), blank.map);
}

/// Really leaves out each of a few rows.
void add_by_refitting(const Learner& blank, const Batch& batch, std::span<const double> alphas,
                      std::span<const std::size_t> rows, std::size_t threads,
                      std::vector<double>& sums) {
  constexpr double most_work = 1e12;
  const double work =
      static_cast<double>(rows.size() * batch.rows()) * std::pow(blank.core.features() + 30, 2);
  if (rows.size() > 16 && work > most_work) {
    throw InvalidInput(
        fmt::format("at alpha {}, {} rows, such as row {}, each decide their own prediction; try "
                    "larger alphas, or rescale the features",
                    alphas.front(), rows.size(), rows.front()));
  }
  for (const std::size_t row : rows) {
    std::vector<double> weights(batch.weights.begin(), batch.weights.end());
    weights.resize(batch.rows(), 1.0);
    weights[row] = 0.0;
    Learner rest = with_alpha(blank, alphas.front());
    ridge::learn_batch(rest.core, Batch(batch.x, batch.y, weights));
    AlphaPath(rest.core, alphas, threads).add_held_out(batch, row, sums);
  }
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
    std::vector<std::size_t> decisive;
    std::vector<double> found = AlphaPath(base.core, span, threads).error_sums(batch, decisive);
    add_by_refitting(blank, batch, span, decisive, threads, found);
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
      runtime::threads_for(static_cast<double>(m * n * (n + 100)), options.n_jobs);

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
  if (!std::isfinite(*best))
    throw InvalidInput("the leave-one-out errors overflow; rescale the data");

  const double alpha = alphas[static_cast<std::size_t>(best - errors->begin())];
  if (smallest && m > 3 * n) return {*errors, with_penalty_raised(std::move(*smallest), alpha)};
  Learner learner = with_alpha(blank, alpha);
  if (!rows || !ridge::is_wide(batch.x) ||
      !ridge::fit_dual(learner, batch, *rows, std::move(kernel))) {
    ridge::learn_batch(learner.core, batch);
  }
  return {*errors, OnlineRidge(std::move(learner))};
}

}  // namespace fitlet
