#include "ridge/predict.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "compute/samples.hpp"
#include "compute/threads.hpp"
#include "compute/triangular.hpp"
#include "compute/vectors.hpp"

namespace fitlet::ridge {
namespace {

Matrix predict_sparse(const Core& core, const SparseView& x) {
  Matrix y(x.rows(), core.outputs());
  const std::vector<double> offsets = intercept(core);
  const std::size_t threads = compute::threads_for(
      16.0 * static_cast<double>(x.values.size() * core.outputs()), core.options.n_jobs);
  compute::run_team(threads, [&](std::size_t member) {
    for (std::size_t row = x.rows() * member / threads; row < x.rows() * (member + 1) / threads;
         ++row) {
      const compute::SparseRow entries = compute::sparse_row(x, row);
      for (std::size_t o = 0; o < core.outputs(); ++o)
        y(row, o) = offsets[o] + entries.dot(core.weights(o));
    }
  });
  return y;
}

/// Forgetting weighs rows whose noise is all alike, which makes the weights vary less than C says,
/// by the sum of the squared factors over the sum of the factors.
double variance_ratio(const Core& core) {
  const double b = core.options.forgetting;
  return (1.0 + std::pow(b, static_cast<double>(core.rows_seen))) / (1.0 + b);
}

std::vector<double> noise_from(const Core& core, const PaddedMatrix& inverse_root) {
  const std::vector<double> variances = compute::column_squares(inverse_root);
  // The trace of the hat matrix.
  double used = core.options.fit_intercept ? 1.0 : 0.0;
  for (std::size_t j = 0; j < core.features(); ++j) used += 1.0 - core.penalty[j] * variances[j];
  const double freedom = core.weight_sum - variance_ratio(core) * used;

  std::vector<double> noise(core.outputs(), std::numeric_limits<double>::infinity());
  for (std::size_t o = 0; freedom >= 1.0 && o < core.outputs(); ++o) {
    double residual = core.arrays.outputs[o].objective;
    for (std::size_t j = 0; j < core.features(); ++j) {
      residual -= core.penalty[j] * core.weights(o)[j] * core.weights(o)[j];
    }
    noise[o] = std::sqrt(std::max(0.0, residual) / freedom);
  }
  return noise;
}

}  // namespace

std::vector<double> intercept(const Core& core) {
  std::vector<double> offsets;
  for (std::size_t o = 0; o < core.outputs(); ++o) {
    // The terms may nearly cancel.
    long double sum = core.arrays.outputs[o].mean_high;
    sum += core.arrays.outputs[o].mean_low;
    for (std::size_t j = 0; j < core.features(); ++j) {
      const long double high = core.arrays.mean_high[j];
      sum -= core.weights(o)[j] * (high + core.arrays.mean_low[j]);
    }
    offsets.push_back(static_cast<double>(sum));
  }
  return offsets;
}

double fit_at_mean_high(const Core& core, std::size_t output) {
  const compute::OutputState& state = core.arrays.outputs[output];
  return state.mean_low -
         compute::dot(core.weights(output), core.arrays.mean_low.data(), core.features()) +
         state.mean_high;
}

void visit_centred_rows(
    const Core& core, const Inputs& x, std::size_t run, std::size_t threads,
    const std::function<void(std::size_t, const compute::Block&, std::size_t)>& visit) {
  compute::run_team(threads, [&](std::size_t member) {
    const std::size_t begin = x.rows() * member / threads;
    const std::size_t end = x.rows() * (member + 1) / threads;
    PaddedMatrix buffer(std::min(run, end - begin), core.features());
    for (std::size_t first = begin; first < end; first += run) {
      const compute::Block rows =
          buffer.block().part(0, 0, std::min(run, end - first), core.features());
      x.load(first, core.arrays.mean_high.data(), rows);
      visit(first, rows, member);
    }
  });
}

Matrix predict(const Core& core, const Inputs& x) {
  if (x.sparse() != nullptr) return predict_sparse(core, *x.sparse());
  const std::size_t n = core.features();
  const std::size_t l = core.outputs();
  std::vector<double> offsets(l);
  for (std::size_t o = 0; o < l; ++o) offsets[o] = fit_at_mean_high(core, o);
  Matrix y(x.rows(), l);
  const std::size_t threads =
      compute::threads_for(static_cast<double>(x.rows() * n * (l + 8)), core.options.n_jobs);
  std::vector<PaddedMatrix> fitted(threads, PaddedMatrix(l, std::min(x.run(), x.rows())));
  visit_centred_rows(core, x, x.run(), threads,
                     [&](std::size_t first, const compute::Block& rows, std::size_t member) {
                       compute::dot_rows(core.arrays.weights.data(), l, core.arrays.width, rows,
                                         fitted[member].block());
                       for (std::size_t o = 0; o < l; ++o) {
                         const double* const values = fitted[member].row(o);
                         for (std::size_t i = 0; i < rows.rows; ++i)
                           y(first + i, o) = values[i] + offsets[o];
                       }
                     });
  return y;
}

std::vector<double> noise_std(const Core& core) { return noise_from(core, core.inverse_root()); }

Matrix predict_std(const Core& core, const Inputs& x) {
  constexpr std::size_t run = 96;
  const std::size_t n = core.features();
  const PaddedMatrix inverse_root = core.inverse_root();
  const std::vector<double> noise = noise_from(core, inverse_root);
  const double of_intercept = core.options.fit_intercept ? 1.0 / core.weight_sum : 0.0;
  const double ratio = variance_ratio(core);
  const compute::Panels root(inverse_root.view(), compute::Shape::lower);

  Matrix deviations(x.rows(), core.outputs());
  const std::size_t threads =
      compute::threads_for(static_cast<double>(x.rows() * n * n), core.options.n_jobs);
  std::vector<compute::Panels> panels(threads);
  visit_centred_rows(core, x, run, threads,
                     [&](std::size_t first, const compute::Block& rows, std::size_t member) {
                       panels[member].assign(rows.view());
                       compute::add_product(rows, panels[member], root, {.accumulate = false});
                       for (std::size_t i = 0; i < rows.rows; ++i) {
                         const double leverage =
                             of_intercept + compute::dot(rows.row(i), rows.row(i), n);
                         for (std::size_t o = 0; o < core.outputs(); ++o) {
                           deviations(first + i, o) = noise[o] * std::sqrt(1.0 + ratio * leverage);
                         }
                       }
                     });
  return deviations;
}

}  // namespace fitlet::ridge
