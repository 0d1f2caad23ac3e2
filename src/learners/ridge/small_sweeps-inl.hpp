// The recurrence in embedded/udu.hpp for a U in the nearest cache, where the time goes on waiting
// for dependent steps.
#if defined(FITLET_SMALL_SWEEPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FITLET_SMALL_SWEEPS_INL
#undef FITLET_SMALL_SWEEPS_INL
#else
#define FITLET_SMALL_SWEEPS_INL
#endif

#include <algorithm>
#include <atomic>
#include <utility>

#include "fitlet/embedded/udu.hpp"
#include "learners/ridge/column_group-inl.hpp"
#include "learners/ridge/ridge_kernels.hpp"

HWY_BEFORE_NAMESPACE();
namespace fitlet::ridge::HWY_NAMESPACE {

/// For up to four features, one number at a time. A column then waits only for those before it,
/// where a vector's lanes would all wait for the slowest.
struct ScalarSweep {
  using Real = double;
  static constexpr std::size_t width = 1;
  static constexpr std::size_t most_features = strip_columns;

  static double running_sums(const double* terms, double start, double* before) {
    *before = start;
    return start + *terms;
  }

  /// Writes C x to `gain` and returns variance + x'Cx.
  HWY_INLINE static double run(RidgeArrays& arrays, const double* x, const Observation& observation,
                               double* gain) {
    double total = observation.variance;
    double g[most_features] = {};
    FITLET_UNROLL
    for (std::size_t j = 0; j < most_features; ++j) {
      if (j >= arrays.features) break;
      double* const u = &arrays.upper[column_offset(j)];
      double f = x[j];
      FITLET_UNROLL
      for (std::size_t i = 0; i < j; ++i) f += u[i] * x[i];
      double lambda = 0.0;
      total = embedded::advance_columns<ScalarSweep>(&f, &arrays.diagonal[j], total,
                                                     observation.growth, &g[j], &lambda);
      FITLET_UNROLL
      for (std::size_t i = 0; i < j; ++i) g[i] += g[j] * std::exchange(u[i], u[i] + lambda * g[i]);
    }
    // Blended in registers: a vector load of values just stored one by one would stall.
    FITLET_UNROLL
    for (std::size_t i = 0; i < tile_rows; i += f64_lanes) {
      VecF64 vector = hn::Zero(f64);
      FITLET_UNROLL
      for (std::size_t j = std::min(i + f64_lanes, most_features); j > i; --j)
        vector = hn::IfThenElse(hn::FirstN(f64, j - i), hn::Set(f64, g[j - 1]), vector);
      hn::Store(vector, f64, gain + i);
    }
    return total;
  }
};

/// For a U of one tile, whose rows are one vector each. The time is then the chain of dependent
/// steps from one row of data to the next, and it is shortest with the tile transposed: the sums
/// across lanes move off the chain.
struct TileSweep : VectorSweep {
  const double* project(std::size_t /*first*/) {
    constexpr std::size_t half = tile_rows / 2;
    VecF64 sums[half];
    FITLET_UNROLL
    for (std::size_t i = 0; i < half; ++i) {
      sums[i] = hn::MulAdd(hn::Load(f64, tile + (i + half) * tile_rows), hn::Set(f64, x[i + half]),
                           hn::Load(f64, tile + i * tile_rows) * hn::Set(f64, x[i]));
    }
    hn::Store((sums[0] + sums[1]) + (sums[2] + sums[3]), f64, f);
    return f;
  }

  void update(std::size_t /*first*/, const double* v, const double* lambda) const {
    VecF64 parts[tile_rows];
    FITLET_UNROLL
    for (std::size_t i = 0; i < tile_rows; ++i) {
      const VecF64 old = hn::Load(f64, tile + i * tile_rows);
      parts[i] = old * hn::Load(f64, v);
      // A row is zero before its diagonal, so its sums reach back only this far.
      const std::size_t reach = tile_rows - 1 - i;
      if (reach == 0) break;
      const VecF64 g = reach > 4   ? sums_below(parts[i], hn::Zero(f64))
                       : reach > 2 ? sums_of_four_below(parts[i])
                       : reach > 1 ? slide_up<1>(parts[i]) + slide_up<2>(parts[i])
                                   : slide_up<1>(parts[i]);
      hn::Store(hn::MulAdd(hn::Load(f64, lambda), g, old), f64, tile + i * tile_rows);
    }
    store_lane_sums(parts, gain);
  }

  void finish() const {}

  double* tile;
  const double* x;
  double* f;
  double* gain;
};

/// The widest U that the staged sweep takes, in 40 kB. A wider one would come twice from the
/// second-level cache; a lower limit leaves small models waiting for the direct sweep's divisions.
inline constexpr std::size_t most_staged_width = 96;

/// For a U in the nearest cache: all the projections, then all the divisions, then all the updates,
/// so that no step waits for the one before. Writes C x to `gain` and returns variance + x'Cx.
template <bool StoreBound>
HWY_INLINE double staged_sweep(RidgeArrays& arrays, std::size_t columns, const double* x,
                               const Observation& observation, double* f, double* gain) {
  constexpr std::size_t width = ColumnGroup::width;
  double* const upper = arrays.upper.data();
  double* const d = arrays.diagonal.data();
  double* const v = arrays.scratch_coefficients.data();
  double* const lambda = v + columns;
  // Backwards, from the columns that the last row left in cache.
#pragma GCC unroll 4
  for (std::size_t end = columns; end > 0; end -= width)
    ColumnGroup(upper, end - width).project(x, f + end - width);
  double total = observation.variance;
#pragma GCC unroll 4
  for (std::size_t j = 0; j < columns; j += width) {
    total = embedded::advance_columns<VectorSweep>(f + j, d + j, total, observation.growth, v + j,
                                                   lambda + j);
  }
  // Broadcasts from memory are free, and the compiler would rather divide lane by lane.
  std::atomic_signal_fence(std::memory_order_seq_cst);
#pragma GCC unroll 4
  for (std::size_t j = 0; j < columns; j += width) {
    extend_gain(gain, j);
    const ColumnGroup group(upper, j);
    group.update<Then::stop, StoreBound>(v + j, lambda + j, gain, {}, {}, group);
  }
  return total;
}

}  // namespace fitlet::ridge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
