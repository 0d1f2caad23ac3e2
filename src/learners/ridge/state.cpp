#include "learners/ridge/state.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "fitlet/error.hpp"
#include "linalg/rows.hpp"

namespace fitlet::ridge {
namespace {

void require(bool holds, std::string_view part) {
  if (!holds) throw InvalidInput(fmt::format("the stored ridge model has invalid {}", part));
}

using linalg::all_finite;

bool all_positive(std::span<const double> values) {
  return all_finite(values) &&
         std::ranges::all_of(values, [](double value) { return value > 0.0; });
}

bool is_finite(const Matrix& matrix, std::size_t rows, std::size_t columns) {
  return matrix.rows() == rows && matrix.columns() == columns && all_finite(matrix.values());
}

/// Calls visit(place in the tiles, place in the packed triangle, count) for each run of U.
template <class Visit>
void visit_upper(std::size_t n, const Visit& visit) {
  constexpr std::integral_constant<std::size_t, tile_rows> whole;
  for (std::size_t j = 1, packed = 0; j < n; packed += j++) {
    std::size_t i = 0;
    for (; i + whole <= j; i += whole) visit(upper_offset(i, j), packed + i, whole);
    if (i < j) visit(upper_offset(i, j), packed + i, j - i);
  }
}

void require_consistent(const RidgeState& state) {
  const std::size_t n = state.coef.columns();
  const std::size_t l = state.coef.rows();
  const std::size_t window = state.options.window;
  const std::size_t kept = state.kept_rows.rows();
  require_valid_options(state.options);
  require(n > 0 && all_finite(state.coef.values()), "weights");
  require(is_finite(state.means, 2, n + l), "means");
  require(is_finite(state.sums, 2, l) && std::isfinite(state.weight_sum), "sums");
  require(state.penalty.size() == n && all_positive(state.penalty), "penalties");
  require(state.diagonal.empty()
              ? state.upper.empty()
              : state.diagonal.size() == n && state.upper.size() == n * (n - 1) / 2,
          "factors");
  require(all_positive(state.diagonal) && all_finite(state.upper), "factors");
  require(state.information.empty() ||
              (state.information.size() == state.diagonal.size() && all_finite(state.information)),
          "factors");
  require(state.factor.rows() == 0 ||
              (is_finite(state.factor, state.factor.rows(), n + l) && state.diagonal.empty() &&
               !state.options.has_window() && state.rows_seen > 0),
          "factors");
  require(state.largest_input >= 0.0, "random features");
  require(state.peaks.empty() || state.peaks.size() == n + l + 1, "peaks");
  require(kept == 0 || is_finite(state.kept_rows, kept, n + l + 1), "rows");
  require(window == 0 || kept == std::min<std::uint64_t>(window, state.rows_seen), "rows");
  require(state.options.time_window.span == 0.0 ||
              (kept == 0 ? state.rows_seen == 0 : is_finite(state.kept_times, kept, 2)),
          "times");
  const std::size_t first = state.first_rows.rows();
  require(first == 0 || (is_finite(state.first_rows, first, n + l + 1) && first == state.rows_seen),
          "rows");
  require(state.residuals.rows() == 0 ||
              (l > 0 && is_finite(state.residuals, state.residuals.rows(), l) &&
               std::ranges::min(state.residuals.values()) >= 0.0),
          "residuals");
  require(state.options.huber == 0.0 || state.rows_seen == 0 || !state.diagonal.empty(), "factors");
  require(state.phases.size() == state.options.random_features &&
              (state.phases.empty() || state.phases.size() == n),
          "random features");
}

void push_rows(const Matrix& rows, std::size_t features, KeptRows& kept) {
  linalg::require_valid_values(rows, "the stored rows");
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    const std::span<const double> values = rows.row(row);
    require(values.back() >= 0.0, "row weights");
    kept.push({values.data(), &values[features], values.back()});
  }
}

RidgeState numbers_of(const Estimate& estimate) {
  const std::size_t n = estimate.features();
  const std::size_t l = estimate.outputs();
  RidgeState state;
  state.options = estimate.options;
  state.rows_seen = estimate.rows_seen;
  state.weight_sum = estimate.weight_sum;
  state.coef = Matrix(l, n);
  state.means = Matrix(2, n + l);
  state.sums = Matrix(2, l);
  state.penalty = estimate.penalty;
  std::copy_n(estimate.arrays.mean_high.begin(), n, state.means.row(0).begin());
  std::copy_n(estimate.arrays.mean_low.begin(), n, state.means.row(1).begin());
  for (std::size_t o = 0; o < l; ++o) {
    const OutputState& output = estimate.arrays.outputs[o];
    std::copy_n(estimate.weights(o), n, state.coef.row(o).begin());
    state.means(0, n + o) = output.mean_high;
    state.means(1, n + o) = output.mean_low;
    state.sums(0, o) = output.objective;
    state.sums(1, o) = output.spread;
  }
  if (estimate.has_factors()) {
    RidgeArrays settled = estimate.arrays;
    settle(settled);
    state.diagonal.assign(settled.diagonal.data(), settled.diagonal.data() + n);
    state.information.assign(settled.information.data(), settled.information.data() + n);
    state.upper.resize(n * (n - 1) / 2);
    visit_upper(n, [&](std::size_t tiled, std::size_t packed, auto count) {
      std::copy_n(&settled.upper[tiled], std::size_t{count}, &state.upper[packed]);
    });
  }
  return state;
}

/// Release 0.1.0 stored a wide fit's rows themselves, where a window's are.
std::shared_ptr<DeferredCovariance> from_stored_rows(const Matrix& rows, std::size_t n,
                                                     std::size_t l) {
  KeptRows kept(n, l, rows.rows());
  push_rows(rows, n, kept);
  std::shared_ptr<DeferredCovariance> deferred;
  kept.visit_batch([&](const Batch& batch) {
    deferred = std::make_shared<DeferredCovariance>(batch, runtime::Context());
  });
  return deferred;
}

}  // namespace

RidgeState state_of(const Engine& engine, bool covariance) {
  const bool by_factor = !covariance && engine.deferred && engine.deferred->stores_factor();
  const bool completes = covariance || engine.dual_window || (engine.deferred && !by_factor);
  RidgeState state = completes ? engine.with_covariance(numbers_of) : numbers_of(engine.estimate);
  if (by_factor) engine.deferred->store_factor(engine.estimate, state);
  state.options = engine.estimate.options;
  state.peaks = engine.guard.peaks;
  state.kept_rows = engine.window.to_matrix();
  if (engine.times) {
    state.kept_times = Matrix(engine.times->size(), 2);
    for (std::size_t row = 0; const Time& time : *engine.times) {
      state.kept_times(row, 0) = time.high;
      state.kept_times(row++, 1) = time.low;
    }
  }
  state.removals = engine.removals;
  state.largest_input = engine.largest_input;
  if (engine.huber) {
    state.residuals = engine.huber->residuals();
    state.first_rows = engine.huber->first_rows();
  }
  if (engine.map) {
    state.frequencies = engine.map->frequencies();
    state.phases = engine.map->phases();
  }
  return state;
}

Engine engine_from(const RidgeState& state) {
  require_consistent(state);
  const std::size_t n = state.coef.columns();
  const std::size_t l = state.coef.rows();
  Engine engine(Estimate(n, l, state.options),
                state.phases.empty()
                    ? nullptr
                    : std::make_shared<const RandomFeatures>(state.frequencies, state.phases));
  Estimate& estimate = engine.estimate;
  estimate.rows_seen = state.rows_seen;
  estimate.weight_sum = state.weight_sum;
  estimate.penalty = state.penalty;
  estimate.seek_schedule();
  std::copy_n(state.means.row(0).begin(), n, estimate.arrays.mean_high.begin());
  std::copy_n(state.means.row(1).begin(), n, estimate.arrays.mean_low.begin());
  for (std::size_t o = 0; o < l; ++o) {
    std::ranges::copy(state.coef.row(o), estimate.weights(o));
    estimate.arrays.outputs[o] = {state.means(0, n + o), state.means(1, n + o), state.sums(0, o),
                                  state.sums(1, o)};
  }
  if (!state.diagonal.empty()) {
    estimate.start_factors();
    std::ranges::copy(state.diagonal, estimate.arrays.diagonal.begin());
    std::ranges::copy(state.information, estimate.arrays.information.begin());
    // 1 / d_j is the part of the information that the features before j do not explain.
    for (std::size_t j = state.information.size(); j < n; ++j)
      estimate.arrays.information[j] = 1.0 / state.diagonal[j];
    visit_upper(n, [&](std::size_t tiled, std::size_t packed, auto count) {
      std::copy_n(&state.upper[packed], std::size_t{count}, &estimate.arrays.upper[tiled]);
    });
  }
  engine.guard.peaks.resize(state.peaks.size());
  for (std::size_t i = 0; i < state.peaks.size(); ++i)
    raise_peak(engine.guard.peaks[i], state.peaks[i]);
  engine.removals = state.removals;
  engine.largest_input = state.largest_input;
  if (engine.huber) {
    KeptRows first(n, l, 0);
    push_rows(state.first_rows, n, first);
    engine.huber->restore(state.residuals, first, estimate);
  }
  if (state.options.has_window()) {
    require(estimate.has_factors() || state.rows_seen == 0, "factors");
    push_rows(state.kept_rows, n, engine.window);
    for (std::size_t row = 0; engine.times && row < engine.window.size(); ++row)
      engine.times->push_back({state.kept_times(row, 0), state.kept_times(row, 1)});
  } else if (state.factor.rows() > 0) {
    engine.deferred = std::make_shared<DeferredCovariance>(state.factor, n);
  } else if (state.kept_rows.rows() > 0 && engine.lacks_covariance()) {
    engine.deferred = from_stored_rows(state.kept_rows, n, l);
  }
  return engine;
}

}  // namespace fitlet::ridge
