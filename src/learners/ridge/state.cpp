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
  require(state.peaks.empty() || state.peaks.size() == n + l + 1, "peaks");
  require(kept == 0 || is_finite(state.kept_rows, kept, n + l + 1), "rows");
  require(window == 0 || kept == std::min<std::uint64_t>(window, state.rows_seen), "rows");
  require(state.phases.size() == state.options.random_features &&
              (state.phases.empty() || state.phases.size() == n),
          "random features");
}

}  // namespace

RidgeState state_of(const Learner& learner) {
  const Core& core = learner.core;
  const std::size_t n = core.features();
  const std::size_t l = core.outputs();
  RidgeState state;
  state.options = core.options;
  state.rows_seen = core.rows_seen;
  state.weight_sum = core.weight_sum;
  state.coef = Matrix(l, n);
  state.means = Matrix(2, n + l);
  state.sums = Matrix(2, l);
  state.penalty = core.penalty;
  state.peaks = learner.guard.peaks;
  state.kept_rows = learner.kept.to_matrix();
  state.removals = learner.removals;
  std::copy_n(core.arrays.mean_high.begin(), n, state.means.row(0).begin());
  std::copy_n(core.arrays.mean_low.begin(), n, state.means.row(1).begin());
  for (std::size_t o = 0; o < l; ++o) {
    const OutputState& output = core.arrays.outputs[o];
    std::copy_n(core.weights(o), n, state.coef.row(o).begin());
    state.means(0, n + o) = output.mean_high;
    state.means(1, n + o) = output.mean_low;
    state.sums(0, o) = output.objective;
    state.sums(1, o) = output.spread;
  }
  if (core.has_factors()) {
    RidgeArrays settled = core.arrays;
    settle(settled);
    state.diagonal.assign(settled.diagonal.data(), settled.diagonal.data() + n);
    state.upper.resize(n * (n - 1) / 2);
    visit_upper(n, [&](std::size_t tiled, std::size_t packed, auto count) {
      std::copy_n(&settled.upper[tiled], std::size_t{count}, &state.upper[packed]);
    });
  }
  if (learner.map) {
    state.frequencies = learner.map->frequencies();
    state.phases = learner.map->phases();
  }
  return state;
}

Learner learner_from(const RidgeState& state) {
  require_consistent(state);
  const std::size_t n = state.coef.columns();
  const std::size_t l = state.coef.rows();
  Learner learner(Core(n, l, state.options),
                  state.phases.empty()
                      ? nullptr
                      : std::make_shared<const RandomFeatures>(state.frequencies, state.phases));
  Core& core = learner.core;
  core.rows_seen = state.rows_seen;
  core.weight_sum = state.weight_sum;
  core.penalty = state.penalty;
  core.seek_schedule();
  std::copy_n(state.means.row(0).begin(), n, core.arrays.mean_high.begin());
  std::copy_n(state.means.row(1).begin(), n, core.arrays.mean_low.begin());
  for (std::size_t o = 0; o < l; ++o) {
    std::ranges::copy(state.coef.row(o), core.weights(o));
    core.arrays.outputs[o] = {state.means(0, n + o), state.means(1, n + o), state.sums(0, o),
                              state.sums(1, o)};
  }
  if (!state.diagonal.empty()) {
    core.start_factors();
    std::ranges::copy(state.diagonal, core.arrays.diagonal.begin());
    visit_upper(n, [&](std::size_t tiled, std::size_t packed, auto count) {
      std::copy_n(&state.upper[packed], std::size_t{count}, &core.arrays.upper[tiled]);
    });
  }
  learner.guard.peaks = state.peaks;
  learner.removals = state.removals;
  if (state.options.window == 0) learner.kept = KeptRows(n, l, state.kept_rows.rows());
  linalg::require_valid_values(state.kept_rows, "the stored rows");
  for (std::size_t row = 0; row < state.kept_rows.rows(); ++row) {
    const std::span<const double> values = state.kept_rows.row(row);
    require(values.back() >= 0.0, "row weights");
    learner.kept.push({values.data(), &values[n], values.back()});
  }
  return learner;
}

}  // namespace fitlet::ridge
