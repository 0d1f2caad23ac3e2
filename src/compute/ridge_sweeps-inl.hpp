// The passes over U that the recurrence in embedded/udu.hpp needs, in three orders.
#if defined(FITLET_RIDGE_SWEEPS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FITLET_RIDGE_SWEEPS_INL
#undef FITLET_RIDGE_SWEEPS_INL
#else
#define FITLET_RIDGE_SWEEPS_INL
#endif

#include <algorithm>

#include "compute/ridge_arrays.hpp"
#include "compute/ridge_kernels.hpp"
#include "compute/simd-inl.hpp"
#include "compute/threads.hpp"
#include "fitlet/embedded/udu.hpp"

HWY_BEFORE_NAMESPACE();
namespace fitlet::compute::HWY_NAMESPACE {

/// The columns of U that one pass holds in registers.
class ColumnGroup {
 public:
  using Real = double;
  static constexpr std::size_t width = std::max(f64_lanes, strip_columns);

  HWY_INLINE ColumnGroup(double* upper, std::size_t first)
      : rows_((first / tile_rows + 1) * tile_rows), start_(upper + column_offset(first)) {}

  static double running_sums(const double* terms, double start, double* before) {
    FITLET_UNROLL
    for (std::size_t j = 0; j < width; j += f64_lanes) {
      const VecF64 vector = hn::Load(f64, terms + j);
      hn::Store(sums_below(vector) + hn::Set(f64, start), f64, before + j);
      start += sum_lanes(vector);
    }
    return start;
  }

  /// With Update, U_j += lambda_j g and g += v_j U_j. With Project, f_j = U_j' x after that.
  template <bool Update, bool Project>
  HWY_INLINE void pass(const double* v, const double* lambda, double* HWY_RESTRICT gain,
                       const double* x, double* f) const {
    VecF64 vs[width];
    VecF64 lambdas[width];
    VecF64 sums[width];
    FITLET_UNROLL
    for (std::size_t j = 0; j < width; ++j) {
      vs[j] = Update ? hn::Set(f64, v[j]) : hn::Zero(f64);
      lambdas[j] = Update ? hn::Set(f64, lambda[j]) : hn::Zero(f64);
      sums[j] = hn::Zero(f64);
    }
    for (std::size_t row = 0; row < rows_; row += f64_lanes) {
      VecF64 g = Update ? hn::Load(f64, gain + row) : hn::Zero(f64);
      const VecF64 xs = Project ? hn::Load(f64, x + row) : hn::Zero(f64);
      FITLET_UNROLL
      for (std::size_t j = 0; j < width; ++j) {
        const VecF64 old = hn::Load(f64, at(row, j));
        VecF64 u = old;
        if constexpr (Update) {
          u = hn::MulAdd(lambdas[j], g, old);
          g = hn::MulAdd(vs[j], old, g);
          hn::Store(u, f64, at(row, j));
        }
        if constexpr (Project) sums[j] = hn::MulAdd(u, xs, sums[j]);
      }
      if constexpr (Update) hn::Store(g, f64, gain + row);
    }
    if constexpr (Project) store_lane_sums(sums, f);
  }

  /// g += v_j U_j, leaving U as it is.
  HWY_INLINE void add_gain(const double* v, double* HWY_RESTRICT gain) const {
    VecF64 vs[width];
    FITLET_UNROLL
    for (std::size_t j = 0; j < width; ++j) vs[j] = hn::Set(f64, v[j]);
    for (std::size_t row = 0; row < rows_; row += f64_lanes) {
      VecF64 g = hn::Load(f64, gain + row);
      FITLET_UNROLL
      for (std::size_t j = 0; j < width; ++j) g = hn::MulAdd(vs[j], hn::Load(f64, at(row, j)), g);
      hn::Store(g, f64, gain + row);
    }
  }

 private:
  [[nodiscard]] HWY_INLINE double* at(std::size_t row, std::size_t j) const {
    return start_ + j / strip_columns * rows_ * strip_columns + j % strip_columns * tile_rows +
           row / tile_rows * tile_size + row % tile_rows;
  }

  std::size_t rows_;
  double* start_;
};

/// For a U that fits in the first-level cache: project backwards, then update forwards, so that
/// each pass starts on what the last one touched.
struct DirectSweep {
  using Real = double;
  static constexpr std::size_t width = ColumnGroup::width;

  static double running_sums(const double* terms, double start, double* before) {
    return ColumnGroup::running_sums(terms, start, before);
  }

  const double* project(const double* x) const {
    for (std::size_t end = columns; end > 0; end -= width) {
      ColumnGroup(upper, end - width).pass<false, true>({}, {}, {}, x, f + end - width);
    }
    return f;
  }

  void update(std::size_t first, const double* v, const double* lambda) const {
    if (first % tile_rows == 0) {
      FITLET_UNROLL
      for (std::size_t i = 0; i < tile_rows; i += f64_lanes) {
        hn::Store(hn::Zero(f64), f64, gain + first + i);
      }
    }
    ColumnGroup(upper, first).pass<true, false>(v, lambda, gain, {}, {});
  }

  std::size_t columns;
  double* upper;
  double* f;
  double* gain;
};

/// Adds up the shares of the first `segments` segments: the gain to `gain`, which is cleared up to
/// `columns`, and x'Cx to the value returned.
HWY_INLINE double sum_shares(const RidgeArrays& arrays, const double* shares, std::size_t segments,
                             std::size_t columns, double* HWY_RESTRICT gain) {
  std::fill_n(gain, columns, 0.0);
  double total = 0.0;
  for (std::size_t segment = 0; segment < segments; ++segment) {
    const double* const share = shares + segment * share_stride(arrays);
    const std::size_t end = arrays.pending.bounds[segment + 1];
    for (std::size_t i = 0; i < end; i += f64_lanes) {
      hn::Store(hn::Load(f64, gain + i) + hn::Load(f64, share + i), f64, gain + i);
    }
    total += share[end];
  }
  return total;
}

/// Applies the pending update to one segment and, in the same pass, finds its share for x.
HWY_FLATTEN inline void sweep_segment(RidgeArrays& arrays, std::size_t segment, const double* x,
                                      double* HWY_RESTRICT old_gain) {
  constexpr std::size_t width = ColumnGroup::width;
  PendingUpdate& pending = arrays.pending;
  const std::size_t end = pending.bounds[segment + 1];
  double* const share = pending.shares[1 - pending.turn].data() + segment * share_stride(arrays);
  double total = pending.variance +
                 sum_shares(arrays, pending.shares[pending.turn].data(), segment, end, old_gain);
  std::fill_n(share, end, 0.0);
  VecF64 quadratic = hn::Zero(f64);
  for (std::size_t first = pending.bounds[segment]; first < end; first += width) {
    double* const f = arrays.projection.data() + first;
    double* const d = arrays.diagonal.data() + first;
    alignas(line_bytes) double v[width];
    alignas(line_bytes) double lambda[width];
    total = embedded::advance_columns<ColumnGroup>(f, d, total, pending.growth, v, lambda);
    const ColumnGroup group(arrays.upper.data(), first);
    group.pass<true, true>(v, lambda, old_gain, x, f);
    FITLET_UNROLL
    for (std::size_t j = 0; j < width; j += f64_lanes) {
      const VecF64 scaled = hn::Load(f64, d + j) * hn::Load(f64, f + j);
      quadratic = hn::MulAdd(scaled, hn::Load(f64, f + j), quadratic);
      hn::Store(scaled, f64, v + j);
    }
    group.add_gain(v, share);
  }
  share[end] = sum_lanes(quadratic);
}

/// For a larger U: see PendingUpdate. Writes C x to `gain` and returns variance + x'Cx.
HWY_NOINLINE inline double deferred_sweep(RidgeArrays& arrays, const double* x, double variance,
                                          double growth, double* gain) {
  PendingUpdate& pending = arrays.pending;
  const std::size_t segments = pending.bounds.size() - 1;
  const std::size_t each = segments / pending.members;
  run_team(pending.members, [&](std::size_t member) HWY_ATTR {
    double* const old_gain = arrays.scratch_gain.data() + (member + 1) * arrays.width;
    // Going backwards on every other row starts on the segments that are still in cache.
    for (std::size_t k = 0; k < each; ++k) {
      sweep_segment(arrays, member * each + (pending.turn == 0 ? k : each - 1 - k), x, old_gain);
    }
  });
  pending.turn = 1 - pending.turn;
  pending.variance = variance;
  pending.growth = growth;
  return variance +
         sum_shares(arrays, pending.shares[pending.turn].data(), segments, arrays.width, gain);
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
    alignas(line_bytes) double f[width];
    alignas(line_bytes) double v[width];
    alignas(line_bytes) double lambda[width];
    group.pass<false, true>({}, {}, {}, block.rows.data(), f);
    for (std::size_t row = 0; row < count; ++row) {
      RowBlock::Entry& entry = block.entries[row];
      double* const gain = block.gains.data() + row * stride;
      if (first % tile_rows == 0) std::fill_n(gain + first, tile_rows, 0.0);
      if (!entry.observation.informative) std::fill_n(f, width, 0.0);
      entry.total = embedded::advance_columns<ColumnGroup>(
          f, arrays.diagonal.data() + first, entry.total, entry.observation.growth, v, lambda);
      if (row + 1 < count) {
        group.pass<true, true>(v, lambda, gain, block.rows.data() + (row + 1) * stride, f);
      } else {
        group.pass<true, false>(v, lambda, gain, {}, {});
      }
    }
  }
}

}  // namespace fitlet::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
