// The recurrence in embedded/udu.hpp for a U beyond the nearest cache, where the time goes on loads
// and stores.
#if defined(FITLET_LARGE_SWEEPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FITLET_LARGE_SWEEPS_INL
#undef FITLET_LARGE_SWEEPS_INL
#else
#define FITLET_LARGE_SWEEPS_INL
#endif

#include <algorithm>
#include <atomic>

#include "fitlet/embedded/udu.hpp"
#include "learners/ridge/column_group-inl.hpp"
#include "learners/ridge/ridge_kernels.hpp"
#include "runtime/threads.hpp"

HWY_BEFORE_NAMESPACE();
namespace fitlet::ridge::HWY_NAMESPACE {

/// For a U that stays in one core's cache. A single pass updates one group of columns and projects
/// a later one.
struct DirectSweep : VectorSweep {
  [[nodiscard]] const double* project(std::size_t first) const {
    for (std::size_t j = 0; first == 0 && j < std::min(columns, lead()); j += width) {
      ColumnGroup(upper, j).project(x, f + j);
    }
    return f + first;
  }

  void update(std::size_t first, const double* v, const double* lambda) const {
    copy_group(v, coefficients + 2 * first);
    copy_group(lambda, coefficients + 2 * first + width);
    // Broadcasts from memory are free, and the compiler would rather shuffle registers.
    std::atomic_signal_fence(std::memory_order_seq_cst);
    if (first < lag()) return;
    const std::size_t due = first - lag();
    if (due + lead() < columns) {
      apply<Then::project_later>(due, due + lead());
    } else {
      apply<Then::stop>(due, 0);
    }
  }

  void finish() const {
    if (lag() != 0) apply<Then::stop>(columns - width, 0);
  }

  /// How far the update stays behind the recurrence, so as not to wait for its divisions.
  [[nodiscard]] std::size_t lag() const { return lead() > width ? width : 0; }

  /// How far projection runs ahead of the update: far enough to hide the divisions, yet within the
  /// nearest cache.
  [[nodiscard]] std::size_t lead() const {
    // Measured: the width up to which three groups of eight columns fit in that cache. A narrower
    // group's pass is too short to make up for a wait.
    constexpr std::size_t most_for_three = 168;
    return width * (columns <= most_for_three || width < tile_rows ? 3 : 1);
  }

  /// It stays out of line, since its loop needs every register.
  template <Then Next>
  HWY_NOINLINE void apply(std::size_t first, std::size_t later) const {
    const double* const v = coefficients + 2 * first;
    extend_gain(gain, first);
    ColumnGroup(upper, first)
        .update<Next>(v, v + width, gain, x, f + later, ColumnGroup(upper, later));
  }

  double* upper;
  const double* x;
  double* f;
  double* gain;
  std::size_t columns;
  /// Two for each column.
  double* coefficients;
};

/// Writes C x to `gain` and returns variance + x'Cx.
HWY_NOINLINE HWY_FLATTEN inline double direct_sweep(RidgeArrays& arrays, const double* x,
                                                    double variance, double growth, double* gain) {
  DirectSweep sweep{{},
                    arrays.upper.data(),
                    x,
                    arrays.projection.data(),
                    gain,
                    arrays.width,
                    arrays.scratch_coefficients.data()};
  return embedded::update_factors(sweep, arrays.width, arrays.diagonal.data(), variance, growth);
}

/// Adds up what the columns before `segment` gave: the gain to `gain`, which is cleared up to
/// `columns`, and x'Cx to the value returned.
HWY_INLINE double sum_partials(const RidgeArrays& arrays, const double* partials,
                               std::size_t segment, std::size_t columns,
                               double* HWY_RESTRICT gain) {
  const std::size_t each = arrays.pending.segments_each;
  std::fill_n(gain, columns, 0.0);
  double total = 0.0;
  for (std::size_t first = 0; first < segment; first += each) {
    const std::size_t last = std::min(first + each, segment) - 1;
    const double* const partial = partials + last * partial_stride(arrays);
    for (std::size_t i = 0; i < arrays.pending.bounds[last + 1]; i += f64_lanes) {
      hn::Store(hn::Load(f64, gain + i) + hn::Load(f64, partial + tile_rows + i), f64, gain + i);
    }
    total += partial[0];
  }
  return total;
}

/// Applies the pending update to one segment and, in the same pass, finds its partial sums for x.
HWY_FLATTEN inline void sweep_segment(RidgeArrays& arrays, std::size_t segment, const double* x,
                                      double* HWY_RESTRICT old_gain) {
  constexpr std::size_t width = ColumnGroup::width;
  PendingUpdate& pending = arrays.pending;
  const std::size_t begin = pending.bounds[segment];
  const std::size_t end = pending.bounds[segment + 1];
  double* const partial =
      pending.partials[1 - pending.turn].data() + segment * partial_stride(arrays);
  double* const f = arrays.projection.data();
  double* const d = arrays.diagonal.data();
  double* const coefficients = arrays.scratch_coefficients.data();

  double total = pending.variance + sum_partials(arrays, pending.partials[pending.turn].data(),
                                                 segment, end, old_gain);
  for (std::size_t j = begin; j < end; j += width) {
    double* const v = coefficients + 2 * j;
    total =
        embedded::advance_columns<VectorSweep>(f + j, d + j, total, pending.growth, v, v + width);
  }
  std::fill_n(partial + tile_rows, end, 0.0);
  VecF64 quadratic = hn::Zero(f64);
  for (std::size_t first = begin; first < end; first += width) {
    double* const v = coefficients + 2 * first;
    const ColumnGroup group(arrays.upper.data(), first);
    group.update<Then::project_these>(v, v + width, old_gain, x, f + first, group);
    FITLET_UNROLL
    for (std::size_t j = 0; j < width; j += f64_lanes) {
      const VecF64 scaled = hn::Load(f64, d + first + j) * hn::Load(f64, f + first + j);
      quadratic = hn::MulAdd(scaled, hn::Load(f64, f + first + j), quadratic);
      hn::Store(scaled, f64, v + j);
    }
    std::atomic_signal_fence(std::memory_order_seq_cst);
    group.add_gain(v, partial + tile_rows);
  }
  partial[0] = sum_lanes(quadratic);
}

/// For a larger U: see PendingUpdate. Writes C x to `gain` and returns variance + x'Cx.
HWY_NOINLINE inline double deferred_sweep(RidgeArrays& arrays, const double* x, double variance,
                                          double growth, double* gain) {
  PendingUpdate& pending = arrays.pending;
  const std::size_t each = pending.segments_each;
  const std::size_t segments = pending.bounds.size() - 1;
  const runtime::Uninterrupted whole_row;
  const runtime::Context team = runtime::Context().split_into(segments / each);
  const auto sweep_share = [&arrays, x](std::size_t member) HWY_ATTR {
    PendingUpdate& plan = arrays.pending;
    const std::size_t first = member * plan.segments_each;
    const std::size_t last = first + plan.segments_each - 1;
    double* const old_gain = arrays.scratch_gain.data() + (member + 1) * arrays.width;
    // The row comes from another core's cache, and may as well travel with the earlier gains.
    for (std::size_t i = 0; i < plan.bounds[last + 1]; i += tile_rows) __builtin_prefetch(x + i);
    // Going backwards on every other row starts on the segments that are still in cache.
    for (std::size_t k = 0; k < plan.segments_each; ++k) {
      sweep_segment(arrays, plan.turn == 0 ? first + k : last - k, x, old_gain);
    }
    for (std::size_t segment = first; segment < last; ++segment) {
      double* const partial =
          plan.partials[1 - plan.turn].data() + segment * partial_stride(arrays);
      double* const next = partial + partial_stride(arrays);
      for (std::size_t i = 0; i < tile_rows + plan.bounds[segment + 1]; i += f64_lanes) {
        hn::Store(hn::Load(f64, partial + i) + hn::Load(f64, next + i), f64, next + i);
      }
    }
  };
  if (pending.timer) {
    pending.timer->run(team, pending.turn == 1, sweep_share);
  } else {
    runtime::run_team(team, sweep_share);
  }
  pending.turn = 1 - pending.turn;
  pending.variance = variance;
  pending.growth = growth;
  pending.waiting = true;
  return variance +
         sum_partials(arrays, pending.partials[pending.turn].data(), segments, arrays.width, gain);
}

/// For rows known ahead: takes every row of the block through one group of columns while that is
/// in cache. The arithmetic is that of one row at a time.
HWY_FLATTEN inline void sweep_block(RidgeArrays& arrays, std::size_t first_column,
                                    std::size_t end_column, RowBlock& block) {
  constexpr std::size_t width = ColumnGroup::width;
  const std::size_t stride = arrays.width;
  const std::size_t count = block.entries.size();
  for (std::size_t first = first_column; first < end_column; first += width) {
    const ColumnGroup group(arrays.upper.data(), first);
    alignas(runtime::line_bytes) double f[width];
    alignas(runtime::line_bytes) double v[width];
    alignas(runtime::line_bytes) double lambda[width];
    group.project(block.rows.data(), f);
    for (std::size_t row = 0; row < count; ++row) {
      RowBlock::Entry& entry = block.entries[row];
      double* const gain = block.gains.data() + row * stride;
      extend_gain(gain, first);
      if (!entry.observation.informative) std::fill_n(f, width, 0.0);
      entry.total = embedded::advance_columns<VectorSweep>(
          f, arrays.diagonal.data() + first, entry.total, entry.observation.growth, v, lambda);
      if (row + 1 < count) {
        group.update<Then::project_these>(v, lambda, gain, block.rows.data() + (row + 1) * stride,
                                          f, group);
      } else {
        group.update<Then::stop>(v, lambda, gain, {}, {}, group);
      }
    }
  }
}

}  // namespace fitlet::ridge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
