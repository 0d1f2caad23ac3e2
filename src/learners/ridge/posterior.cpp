#include "learners/ridge/posterior.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numbers>
#include <optional>

#include "fitlet/error.hpp"
#include "learners/ridge/engine.hpp"
#include "platform/memory.hpp"

namespace fitlet::ridge {
namespace {

/// The residuals' mean square, unless they are nothing but rounding. A few rows can fit exactly by
/// chance, above all where the targets take only a few values, so that proves no lack of noise.
double noise_variance(const OutputState& output, double residual, double weight_sum,
                      double freedom) {
  // A fit is exact if it leaves this fraction of the targets' spread. With more, precise but real
  // residuals would be overruled; with less, the rounding of the objective would pass for them.
  constexpr double exact_fit = 1e-12;
  constexpr double rounding = 4 * std::numeric_limits<double>::epsilon();
  const double mean = output.mean_high;
  if (output.spread <= weight_sum * std::pow(rounding * mean, 2)) {
    // All the targets are equal. By Laplace's rule of succession the next differs with a chance of
    // 1 / (w + 2), and their value is the only hint of how much.
    return (mean != 0.0 ? mean * mean : 1.0) / (weight_sum + 2.0);
  }
  const double measured = std::max(0.0, residual) / freedom;
  if (residual > exact_fit * output.spread) return measured;
  // Even a target of two values would have fitted with a chance of a half for each free row.
  return std::max(measured, output.spread / weight_sum * std::exp2(-freedom));
}

/// An infinite noise leaves what is exactly 0 as it is.
double times_noise(double value, double noise) { return value != 0.0 ? value * noise : 0.0; }

/// By Box and Muller, since the standard fixes an engine's output but not its distributions'.
double standard_normal(std::mt19937_64& random) {
  const auto uniform = [&] { return static_cast<double>(random() >> 11U) * 0x1p-53; };
  const double radius = std::sqrt(-2.0 * std::log(1.0 - uniform()));
  return radius * std::cos(2.0 * std::numbers::pi * uniform());
}

}  // namespace

double Posterior::predict(const double* x) const {
  double fitted = 0.0;
  for (std::size_t j = 0; j < features; ++j)
    fitted += weights[j] * (x[j] - mean_high[j] - mean_low[j]);
  return fitted + output.mean_low + output.mean_high;
}

double Posterior::intercept() const {
  // The terms may nearly cancel.
  long double sum = static_cast<long double>(output.mean_high) + output.mean_low;
  for (std::size_t j = 0; j < features; ++j)
    sum -= weights[j] * (static_cast<long double>(mean_high[j]) + mean_low[j]);
  return static_cast<double>(sum);
}

double Posterior::leverage(const double* x) const {
  thread_local std::vector<double> scratch;
  scratch.resize(features);
  double* const centred = scratch.data();
  for (std::size_t j = 0; j < features; ++j) centred[j] = x[j] - mean_high[j] - mean_low[j];
  double sum = options->fit_intercept ? 1.0 / weight_sum : 0.0;
  for (std::size_t j = 0; j < features; ++j) {
    const double* const column = upper + packed_start(j);
    double projection = centred[j];
    for (std::size_t i = 0; i < j; ++i) projection += column[i] * centred[i];
    sum += diagonal[j] * projection * projection;
  }
  return sum;
}

// Forgetting weighs rows whose noise is all alike, which makes the weights vary less than C says,
// by the sum of the squared factors over the sum of the factors.
double Posterior::variance_ratio() const {
  const double b = options->forgetting;
  return b == 1.0 ? 1.0 : (1.0 + std::pow(b, rows_seen)) / (1.0 + b);
}

double Posterior::degrees_of_freedom() const {
  // The trace of the hat matrix is that of I - penalty C, and 1 for an intercept.
  double used = options->fit_intercept ? 1.0 : 0.0;
  for (std::size_t j = 0; j < features; ++j) {
    const double* const column = upper + packed_start(j);
    double penalised = penalty_of(j);
    for (std::size_t i = 0; i < j; ++i) penalised += penalty_of(i) * column[i] * column[i];
    used += 1.0 - penalised * diagonal[j];
  }
  return weight_sum - variance_ratio() * used;
}

double Posterior::noise_std(double freedom) const {
  if (!(freedom >= 1.0)) return std::numeric_limits<double>::infinity();
  double residual = output.objective;
  for (std::size_t j = 0; j < features; ++j) residual -= penalty_of(j) * weights[j] * weights[j];
  return std::sqrt(noise_variance(output, residual, weight_sum, freedom));
}

double Posterior::std_ratio(double leverage) const {
  return std::sqrt(1.0 + variance_ratio() * leverage);
}

void Posterior::coef_std(double noise, double* errors) const {
  for (std::size_t j = 0; j < features; ++j) {
    const double* const column = upper + packed_start(j);
    for (std::size_t i = 0; i < j; ++i) errors[i] += diagonal[j] * column[i] * column[i];
    errors[j] = diagonal[j];
  }
  const double ratio = variance_ratio();
  for (std::size_t j = 0; j < features; ++j) errors[j] = noise * std::sqrt(ratio * errors[j]);
}

void Posterior::covariance(double noise, double* matrix) const {
  const runtime::Context context;
  const double scale = noise * noise * variance_ratio();
  for (std::size_t row = 0; row < features; ++row) {
    context.poll();
    // Up to the diagonal, a row of U D U' is the sum over j of U_j times d_j U(row, j).
    double* const sums = matrix + row * features;
    for (std::size_t i = 0; i < row; ++i) sums[i] = diagonal[row] * upper[packed_start(row) + i];
    sums[row] = diagonal[row];
    for (std::size_t j = row + 1; j < features; ++j) {
      const double* const column = upper + packed_start(j);
      const double factor = diagonal[j] * column[row];
      for (std::size_t i = 0; i <= row; ++i) sums[i] += factor * column[i];
    }
    for (std::size_t i = 0; i <= row; ++i)
      matrix[i * features + row] = sums[i] = times_noise(sums[i], scale);
  }
}

// For standard normal z, U sqrt(D) z has the covariance U D U'.
void Posterior::draw(double noise, std::mt19937_64& random, Matrix& draws,
                     std::size_t first) const {
  const runtime::Context context;
  const double scale = noise * std::sqrt(variance_ratio());
  for (std::size_t row = 0; row < draws.rows(); ++row) {
    context.poll();
    double* const drawn = &draws(row, first);
    for (std::size_t j = 0; j < features; ++j) {
      const double* const column = upper + packed_start(j);
      const double part = drawn[j] = std::sqrt(diagonal[j]) * standard_normal(random);
      for (std::size_t i = 0; i < j; ++i) drawn[i] += part * column[i];
    }
    for (std::size_t j = 0; j < features; ++j) drawn[j] = weights[j] + times_noise(drawn[j], scale);
  }
}

PackedPosterior::PackedPosterior(const OnlineRidge& model) : estimate_(model.engine().estimate) {
  model.engine().with_covariance([&](const Estimate& factored) { pack(factored); });
}

PackedPosterior::PackedPosterior(const Estimate& estimate) : estimate_(estimate) { pack(estimate); }

void PackedPosterior::pack(const Estimate& factored) {
  const std::size_t n = factored.features();
  factors_.resize(n + packed_start(n));
  if (!factored.has_factors()) {
    std::fill_n(factors_.begin(), n, 1.0 / factored.options.alpha);
    return;
  }
  std::optional<RidgeArrays> settled;
  if (factored.arrays.pending.waiting) settle(settled.emplace(factored.arrays));
  const RidgeArrays& arrays = settled ? *settled : factored.arrays;
  auto next = std::copy_n(arrays.diagonal.begin(), n, factors_.begin());
  for (std::size_t j = 1; j < n; ++j) {
    for (std::size_t i = 0; i < j; ++i)
      *next++ = arrays.upper[arrays.transposed ? upper_offset(j, i) : upper_offset(i, j)];
  }
}

Posterior PackedPosterior::of(std::size_t output) const {
  return {.options = &estimate_.options,
          .features = estimate_.features(),
          .rows_seen = static_cast<double>(estimate_.rows_seen),
          .weight_sum = estimate_.weight_sum,
          .output = estimate_.arrays.outputs[output],
          .weights = estimate_.weights(output),
          .mean_high = estimate_.arrays.mean_high.data(),
          .mean_low = estimate_.arrays.mean_low.data(),
          .upper = factors_.data() + estimate_.features(),
          .diagonal = factors_.data(),
          .penalty = estimate_.penalty.data()};
}

std::vector<double> PackedPosterior::noise_std() const {
  std::vector<double> noise(estimate_.outputs());
  const double freedom = noise.empty() ? 0.0 : of(0).degrees_of_freedom();
  const std::vector<double>& robust = estimate_.robust_scales;
  for (std::size_t o = 0; o < noise.size(); ++o)
    noise[o] =
        freedom >= 1.0 && !robust.empty() && robust[o] > 0.0 ? robust[o] : of(o).noise_std(freedom);
  return noise;
}

void require_valid_noise(double noise_std) {
  if (!(noise_std >= 0.0 && std::isfinite(noise_std)))
    throw InvalidInput(fmt::format("noise_std must be a finite number above 0, got {}", noise_std));
}

Matrix matrix_for(std::string_view what, std::size_t rows, std::size_t columns) {
  platform::require_memory(
      sizeof(double) * static_cast<double>(rows) * static_cast<double>(columns), what,
      "ask for less at a time");
  return Matrix::unset(rows, columns);
}

}  // namespace fitlet::ridge
