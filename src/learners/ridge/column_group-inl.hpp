// The passes over a few columns of U, from which the sweeps are built.
#if defined(FITLET_COLUMN_GROUP_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FITLET_COLUMN_GROUP_INL
#undef FITLET_COLUMN_GROUP_INL
#else
#define FITLET_COLUMN_GROUP_INL
#endif

#include <algorithm>
#include <cstdint>

#include "learners/ridge/ridge_arrays.hpp"
#include "linalg/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace fitlet::ridge::HWY_NAMESPACE {

using namespace linalg::HWY_NAMESPACE;

/// a b + c. On AMD cores a fused multiply-add takes a register port that stores need, so in
/// a long loop that also stores, a multiply and an add are a quarter faster.
template <bool StoreBound>
HWY_INLINE VecF64 multiply_add(VecF64 a, VecF64 b, VecF64 c) {
  return StoreBound && HWY_ARCH_X86 ? a * b + c : hn::MulAdd(a, b, c);
}

/// Loads a vector that two instructions use. The compiler would have each read it from memory, and
/// the sweeps have no loads to spare.
HWY_INLINE VecF64 load_once(const double* values) {
  VecF64 vector = hn::Load(f64, values);
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  asm("" : "+v"(vector.raw));
#endif
  return vector;
}

/// What every sweep has in common.
struct VectorSweep {
  using Real = double;
  static constexpr std::size_t width = std::max(f64_lanes, strip_columns);

  static double running_sums(const double* terms, double start, double* before) {
    FITLET_UNROLL
    for (std::size_t j = 0; j < width; j += f64_lanes) {
      const VecF64 vector = hn::Load(f64, terms + j);
      hn::Store(sums_below(vector, hn::Set(f64, start)), f64, before + j);
      start += sum_lanes(vector);
    }
    return start;
  }
};

/// The columns of U that one pass holds in registers.
class ColumnGroup {
 public:
  static constexpr std::size_t width = VectorSweep::width;

  HWY_INLINE ColumnGroup(double* upper, std::size_t first)
      : rows_((first / tile_rows + 1) * tile_rows), start_(upper + column_offset(first)) {}

  enum class Then : std::uint8_t { stop, project_these, project_later };

  /// U_j += lambda_j g and g += v_j U_j; and in the same pass f = U'x, for these columns once they
  /// are updated or for a `later` group.
  template <Then Next, bool StoreBound = true>
  HWY_INLINE void update(const double* v, const double* lambda, double* HWY_RESTRICT gain,
                         const double* x, double* f, const ColumnGroup& later) const {
    VecF64 vs[width];
    VecF64 lambdas[width];
    VecF64 sums[width];
    FITLET_UNROLL
    for (std::size_t j = 0; j < width; ++j) {
      vs[j] = hn::Set(f64, v[j]);
      lambdas[j] = hn::Set(f64, lambda[j]);
      sums[j] = hn::Zero(f64);
    }
    for_each_vector(0, [&](std::size_t row, std::size_t place) HWY_ATTR {
      VecF64 g = load_once(gain + row);
      const VecF64 xs = Next != Then::stop ? hn::Load(f64, x + row) : g;
      FITLET_UNROLL
      for (std::size_t j = 0; j < width; ++j) {
        const VecF64 old = load_once(at(place, j));
        const VecF64 u = multiply_add<StoreBound>(lambdas[j], g, old);
        g = multiply_add<StoreBound>(vs[j], old, g);
        hn::Store(u, f64, at(place, j));
        if constexpr (Next != Then::stop) {
          const VecF64 seen = Next == Then::project_these ? u : hn::Load(f64, later.at(place, j));
          sums[j] = hn::MulAdd(seen, xs, sums[j]);
        }
      }
      hn::Store(g, f64, gain + row);
    });
    if constexpr (Next == Then::project_later) later.add_products(x, rows_, sums);
    if constexpr (Next != Then::stop) store_lane_sums(sums, f);
  }

  /// f = U'x.
  HWY_INLINE void project(const double* x, double* f) const {
    VecF64 sums[width];
    FITLET_UNROLL
    for (std::size_t j = 0; j < width; ++j) {
      sums[j] = hn::Load(f64, at(0, j)) * hn::Load(f64, x);
      FITLET_UNROLL
      for (std::size_t row = f64_lanes; row < tile_rows; row += f64_lanes)
        sums[j] = hn::MulAdd(hn::Load(f64, at(row, j)), hn::Load(f64, x + row), sums[j]);
    }
    add_products(x, tile_rows, sums);
    store_lane_sums(sums, f);
  }

  /// g += v_j U_j, leaving U as it is.
  HWY_INLINE void add_gain(const double* v, double* HWY_RESTRICT gain) const {
    VecF64 vs[width];
    FITLET_UNROLL
    for (std::size_t j = 0; j < width; ++j) vs[j] = hn::Set(f64, v[j]);
    // Upwards, from the rows that the update left in the nearest cache.
    for (std::size_t top = rows_; top > 0;) {
      top -= tile_rows;
      for_tile(top, [&](std::size_t row, std::size_t place) HWY_ATTR {
        VecF64 halves[2] = {hn::Load(f64, gain + row), hn::Zero(f64)};
        FITLET_UNROLL
        for (std::size_t j = 0; j < width; ++j) {
          halves[j % 2] = hn::MulAdd(vs[j], hn::Load(f64, at(place, j)), halves[j % 2]);
        }
        hn::Store(halves[0] + halves[1], f64, gain + row);
      });
    }
  }

 private:
  /// Calls visit(row, its place in a column) for each vector of the tile from row `top`.
  template <class Visit>
  HWY_INLINE static void for_tile(std::size_t top, const Visit& visit) {
    FITLET_UNROLL
    for (std::size_t i = 0; i < tile_rows; i += f64_lanes) visit(top + i, top * strip_columns + i);
  }

  template <class Visit>
  HWY_INLINE void for_each_vector(std::size_t first_row, const Visit& visit) const {
    for (std::size_t top = first_row; top < rows_; top += tile_rows) for_tile(top, visit);
  }

  HWY_INLINE void add_products(const double* x, std::size_t first_row,
                               VecF64 (&sums)[width]) const {
    for_each_vector(first_row, [&](std::size_t row, std::size_t place) HWY_ATTR {
      FITLET_UNROLL
      for (std::size_t j = 0; j < width; ++j) {
        sums[j] = hn::MulAdd(hn::Load(f64, at(place, j)), hn::Load(f64, x + row), sums[j]);
      }
    });
  }

  [[nodiscard]] HWY_INLINE double* at(std::size_t place, std::size_t j) const {
    return start_ + j / strip_columns * rows_ * strip_columns + j % strip_columns * tile_rows +
           place;
  }

  std::size_t rows_;
  double* start_;
};

using Then = ColumnGroup::Then;

HWY_INLINE void copy_group(const double* from, double* to) {
  FITLET_UNROLL
  for (std::size_t j = 0; j < ColumnGroup::width; j += f64_lanes)
    hn::Store(hn::Load(f64, from + j), f64, to + j);
}

/// A group's gain reaches one tile further down than the group's before.
HWY_INLINE void extend_gain(double* gain, std::size_t first) {
  if (first % tile_rows != 0) return;
  FITLET_UNROLL
  for (std::size_t i = 0; i < tile_rows; i += f64_lanes)
    hn::Store(hn::Zero(f64), f64, gain + first + i);
}

}  // namespace fitlet::ridge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
