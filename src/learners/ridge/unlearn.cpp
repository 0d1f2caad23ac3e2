#include "learners/ridge/unlearn.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "fitlet/error.hpp"
#include "learners/ridge/null_vectors.hpp"
#include "learners/ridge/row_by_row.hpp"
#include "learners/ridge/trial.hpp"
#include "linalg/triangular.hpp"
#include "linalg/vectors.hpp"

namespace fitlet::ridge {
namespace {

/// The most that a sum of the state may lie below its peak. Times epsilon, it is the least error
/// that is then left. A lower value would refuse removals that keep nine digits.
constexpr double most_amplification = 2e7;

/// The largest relative difference that a trial removal may show. The true error is usually
/// smaller than that, and rarely a few times larger.
constexpr double most_trial_error = 5e-10;
/// The same when fewer than two rows a feature are left. Each removal then magnifies the errors of
/// the earlier ones, which no trial repeats. A lower value would refuse most such removals.
constexpr double most_trial_error_of_few_rows = 5e-11;

/// One trial's rounding errors may happen to cancel, so there are several, unless one shows no more
/// than this. Fewer trials or a higher value would let lost digits through more often.
constexpr int most_trials = 3;
constexpr double clear_trial_error = 1e-12;

/// Removals that raise no direction's variance by more than this, times the guard's
/// amplification, need no trial. With more, a loss of digits could go unseen; with less, ordinary
/// removals take twice as long.
constexpr double most_untried_growth = 1e3;

/// A weight or a mean this small, on the scale of the data, is rounding.
constexpr double negligible_fraction = 1e-9;

[[noreturn]] void refuse_removal(std::string_view cause) {
  throw InvalidInput(
      fmt::format("cannot unlearn these rows: {}; fit the remaining rows again", cause));
}

/// The means of no rows do not exist, so only the targets can show that these are all the rows.
void require_all_rows(const Engine& engine, const Batch& batch) {
  // Rounding stays far below this, and other rows would differ by far more.
  constexpr double most_mismatch = 1e-6;
  const Estimate& estimate = engine.estimate;
  std::vector<double> spreads(estimate.outputs());
  batch.visit_rows(0, runtime::Context(), [&](std::size_t row, const double*, const double* y) {
    for (std::size_t o = 0; o < estimate.outputs(); ++o) {
      const OutputState& output = estimate.arrays.outputs[o];
      spreads[o] += batch.weight(row) * std::pow(y[o] - output.mean_high - output.mean_low, 2);
    }
  });
  for (std::size_t o = 0; o < estimate.outputs(); ++o) {
    // A single row has no spread but the rounding of its mean.
    const double least_scale =
        emptied_fraction * estimate.weight_sum * std::pow(estimate.arrays.outputs[o].mean_high, 2);
    const double scale =
        std::max({spreads[o], engine.guard.peaks[estimate.features() + o], least_scale});
    if (std::fabs(spreads[o] - estimate.arrays.outputs[o].spread) > most_mismatch * scale)
      refuse_removal("the model has not learned them all");
  }
}

void remove_rows(Estimate& estimate, const Batch& batch) {
  const std::uint64_t rows_left = estimate.rows_seen - batch.rows();
  remove_row_by_row(estimate, batch);
  settle(estimate.arrays);
  estimate.rows_seen = rows_left;
}

/// A generous estimate of the most that any direction's variance has grown, in O(n^2). With
/// C = M'M, that is the largest eigenvalue of B'B for B = M_after M_before^-1.
double largest_growth(const Estimate& before, const Estimate& after, std::minstd_rand& random) {
  // Power iteration is within this factor after these steps, unless its start has less than 1e-12
  // of its square along the eigenvector. More steps would allow a smaller factor.
  constexpr int steps = 12;
  constexpr double safety = 10.0;
  const std::size_t n = before.features();
  const PaddedMatrix old_root = before.inverse_root();
  const PaddedMatrix new_root = after.inverse_root();
  std::vector<double> v(n);
  for (double& value : v) value = static_cast<double>(random()) / std::minstd_rand::modulus - 0.5;
  const auto length = [&] { return std::sqrt(linalg::dot(v.data(), v.data(), n)); };
  for (int step = 0; step < steps; ++step) {
    linalg::scale_vector(v.data(), 1.0 / length(), n);
    for (std::size_t j = 0; j < n; ++j)
      v[j] = (v[j] - linalg::dot(old_root.row(j), v.data(), j)) / old_root(j, j);
    linalg::multiply_lower(new_root, v.data());
    linalg::multiply_lower_transposed(new_root, v.data());
    for (std::size_t j = n; j-- > 0;) {
      v[j] /= old_root(j, j);
      linalg::add_scaled(v.data(), -v[j], old_root.row(j), j);
    }
  }
  return safety * length();
}

/// Whether `after` is right to about nine digits.
///
/// The guard sees only D, but the rows can also empty a direction that lies across many features.
/// No direction's variance grows by more than the determinant does. Where neither that bound nor a
/// closer estimate settles it, the rows are taken out again from a state with other rounding
/// errors, and the two results are compared.
bool is_accurate(const Estimate& before, const Engine& after, const Batch& batch) {
  const double amplification = after.guard.amplification(after.estimate, after.targets);
  if (!(amplification <= most_amplification)) return false;
  double determinant_growth = 1.0;
  for (std::size_t j = 0; j < before.features(); ++j)
    determinant_growth *= after.estimate.arrays.diagonal[j] / before.arrays.diagonal[j];
  const double inflation = largest_inflation(before.arrays);
  const auto is_mild = [&](double growth) {
    return amplification * growth <= most_untried_growth &&
           (amplification * growth - 1.0) * inflation <= most_amplification;
  };
  if (is_mild(determinant_growth)) return true;
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): refusals must repeat.
  if (is_mild(largest_growth(before, after.estimate, random))) return true;
  const bool few_left = after.estimate.rows_seen < 2 * before.features();
  for (int count = 0; count < most_trials; ++count) {
    Estimate trial = before;
    perturb(trial, after.guard, random);
    remove_rows(trial, batch);
    const double error = difference(before, after.estimate, trial);
    if (!(error <= (few_left ? most_trial_error_of_few_rows : most_trial_error))) return false;
    if (error <= clear_trial_error) break;
  }
  return true;
}

/// Leaves a mean that no longer varies as the one value that it has.
void clear_mean(double& high, double& low, double old_deviation) {
  high += low;
  low = 0.0;
  if (std::fabs(high) <= negligible_fraction * old_deviation) high = 0.0;
}

/// A feature or target that only the removed rows varied in is left holding rounding errors, which
/// are multiples of those rows. This gives it the state that it would have without them.
void clear_emptied(const Estimate& before, Engine& after) {
  Estimate& estimate = after.estimate;
  RidgeArrays& arrays = estimate.arrays;
  std::vector<double>& peaks = after.guard.peaks;
  const std::size_t n = estimate.features();
  const auto deviation = [&](double squares) { return std::sqrt(squares / estimate.weight_sum); };
  for (std::size_t j = 0; j < n; ++j) {
    const double peak = std::max(before.arrays.information[j], peaks[j]);
    const double rounding = emptied_fraction * peak;
    bool emptied = arrays.information[j] - estimate.penalty[j] <= rounding &&
                   before.arrays.information[j] - estimate.penalty[j] > rounding;
    for (std::size_t o = 0; emptied && o < estimate.outputs(); ++o) {
      emptied = std::fabs(estimate.weights(o)[j]) * std::sqrt(peak) <=
                negligible_fraction * std::sqrt(before.arrays.outputs[o].spread);
    }
    if (!emptied) continue;
    for (std::size_t i = 0; i < n; ++i) {
      if (i != j) arrays.upper[upper_offset(std::min(i, j), std::max(i, j))] = 0.0;
    }
    for (std::size_t o = 0; o < estimate.outputs(); ++o) estimate.weights(o)[j] = 0.0;
    arrays.information[j] = estimate.penalty[j];
    arrays.diagonal[j] = 1.0 / estimate.penalty[j];
    clear_mean(arrays.mean_high[j], arrays.mean_low[j], deviation(peak));
    peaks[j] = 0.0;
  }
  for (std::size_t o = 0; o < estimate.outputs(); ++o) {
    OutputState& output = arrays.outputs[o];
    const double peak = std::max(before.arrays.outputs[o].spread, peaks[n + o]);
    if (output.spread > emptied_fraction * peak) continue;
    std::fill_n(estimate.weights(o), n, 0.0);
    output.objective = output.spread = peaks[n + o] = 0.0;
    clear_mean(output.mean_high, output.mean_low, deviation(peak));
  }
}

}  // namespace

void unlearn(Engine& engine, const Batch& batch) {
  require_all_rows_count(engine.estimate.options, "unlearn from");
  const std::uint64_t rows_seen = engine.estimate.rows_seen;
  if (batch.rows() > rows_seen) {
    throw InvalidInput(fmt::format("cannot unlearn {} rows from a model that has learned {}",
                                   batch.rows(), rows_seen));
  }
  if (batch.rows() == 0) return;

  Engine result = engine;
  result.go_online();
  settle(result.estimate.arrays);
  result.guard.note_peaks(result.estimate);
  if (batch.rows() == rows_seen) {
    require_all_rows(result, batch);
    engine = engine.blank();
    return;
  }
  // Settling changes no value of the model, and saves a second copy of it.
  if (engine.estimate.has_factors()) settle(engine.estimate.arrays);
  engine.with_covariance([&](const Estimate& before) {
    remove_rows(result.estimate, batch);
    if (!is_accurate(before, result, batch)) {
      refuse_removal(
          "they outweigh the rest so far that too few digits would be left, or the model "
          "has not learned them");
    }
    clear_emptied(before, result);
  });
  engine = std::move(result);
}

}  // namespace fitlet::ridge
