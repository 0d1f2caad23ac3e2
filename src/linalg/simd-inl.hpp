// Vector helpers that Highway 1.0 lacks. Included once for each target, after highway.h.
#if defined(FITLET_SIMD_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FITLET_SIMD_INL
#undef FITLET_SIMD_INL
#else
#define FITLET_SIMD_INL
#endif

#include <cstddef>

/// Makes a loop of a fixed, short length keep its arrays in registers.
#define FITLET_UNROLL _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();
namespace fitlet::linalg::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using F64 = hn::ScalableTag<double>;
using VecF64 = hn::Vec<F64>;
inline constexpr F64 f64;
inline constexpr std::size_t f64_lanes = hn::MaxLanes(f64);

/// Loads the first `count` values, at most a vector, and zeros after them.
HWY_INLINE VecF64 load_first(const double* values, std::size_t count) {
#if HWY_MEM_OPS_MIGHT_FAULT
  // Blended in registers: a vector load of values just stored one by one would stall.
  VecF64 vector = hn::Zero(f64);
  FITLET_UNROLL
  for (std::size_t lane = f64_lanes; lane-- > 0;) {
    if (lane < count)
      vector = hn::IfThenElse(hn::FirstN(f64, lane + 1), hn::Set(f64, values[lane]), vector);
  }
  return vector;
#else
  return hn::MaskedLoad(hn::FirstN(f64, count), f64, values);
#endif
}

/// Loads a vector of float64 or float32 values, as float64.
HWY_INLINE VecF64 load_wide(const double* values) { return hn::LoadU(f64, values); }
HWY_INLINE VecF64 load_wide(const float* values) {
  return hn::PromoteTo(f64, hn::LoadU(hn::Rebind<float, F64>(), values));
}

/// Transposes a square of as many vectors as each has lanes.
template <class Tag, std::size_t Lanes>
HWY_INLINE void transpose([[maybe_unused]] Tag tag,
                          [[maybe_unused]] hn::Vec<Tag> (&square)[Lanes]) {
#if HWY_TARGET != HWY_SCALAR
  FITLET_UNROLL
  for (std::size_t step = 1; step < Lanes; step *= 2) {
    hn::Vec<Tag> next[Lanes];
    FITLET_UNROLL
    for (std::size_t i = 0; i < Lanes / 2; ++i) {
      next[i] = hn::ConcatEven(tag, square[2 * i + 1], square[2 * i]);
      next[Lanes / 2 + i] = hn::ConcatOdd(tag, square[2 * i + 1], square[2 * i]);
    }
    FITLET_UNROLL
    for (std::size_t i = 0; i < Lanes; ++i) square[i] = next[i];
  }
#endif
}

/// to[k * to_stride + i] = from[i * from_stride + k], for `rows` that fill whole vectors.
template <class T>
HWY_INLINE void transpose_rows(const T* HWY_RESTRICT from, std::ptrdiff_t from_stride,
                               std::size_t rows, std::size_t columns, T* HWY_RESTRICT to,
                               std::size_t to_stride) {
  constexpr hn::ScalableTag<T> tag;
  constexpr std::size_t lanes = hn::MaxLanes(tag);
  const auto row = [&](std::size_t i) {
    return from + static_cast<std::ptrdiff_t>(i) * from_stride;
  };
  std::size_t k = 0;
  for (; k + lanes <= columns; k += lanes) {
    for (std::size_t first = 0; first < rows; first += lanes) {
      hn::Vec<hn::ScalableTag<T>> square[lanes];
      FITLET_UNROLL
      for (std::size_t i = 0; i < lanes; ++i) square[i] = hn::LoadU(tag, row(first + i) + k);
      transpose(tag, square);
      FITLET_UNROLL
      for (std::size_t i = 0; i < lanes; ++i)
        hn::StoreU(square[i], tag, to + (k + i) * to_stride + first);
    }
  }
  for (; k < columns; ++k) {
    for (std::size_t i = 0; i < rows; ++i) to[k * to_stride + i] = row(i)[k];
  }
}

HWY_INLINE double sum_lanes(VecF64 vector) { return hn::GetLane(hn::SumOfLanes(f64, vector)); }

/// out[i] = the sum of the lanes of vectors[i], which it overwrites. Count is a multiple of the
/// lanes. Adding neighbours pairwise takes Count - 1 steps, not log2(lanes) for each vector.
template <std::size_t Count>
HWY_INLINE void store_lane_sums(VecF64 (&vectors)[Count], double* out) {
#if HWY_TARGET != HWY_SCALAR
  FITLET_UNROLL
  for (std::size_t live = Count / 2; live >= Count / f64_lanes; live /= 2) {
    FITLET_UNROLL
    for (std::size_t i = 0; i < live; ++i) {
      const VecF64 low = vectors[2 * i];
      const VecF64 high = vectors[2 * i + 1];
      vectors[i] = hn::ConcatEven(f64, high, low) + hn::ConcatOdd(f64, high, low);
    }
  }
#endif
  FITLET_UNROLL
  for (std::size_t i = 0; i < Count / f64_lanes; ++i) {
    hn::StoreU(vectors[i], f64, out + i * f64_lanes);
  }
}

/// Lane i takes lane i - Distance, or zero.
template <std::size_t Distance>
HWY_INLINE VecF64 slide_up(VecF64 vector) {
  if constexpr (Distance >= f64_lanes) {
    return hn::Zero(f64);
  } else {
#if HWY_TARGET == HWY_AVX3
    // One instruction, where Highway 1.0 takes two on the path that bounds a small update.
    return VecF64{_mm512_castsi512_pd(_mm512_maskz_alignr_epi64(
        0xFF, _mm512_castpd_si512(vector.raw), _mm512_setzero_si512(), 8 - Distance))};
#else
    const hn::RebindToSigned<F64> i64;
    const auto from = hn::And(hn::Iota(i64, f64_lanes - Distance), hn::Set(i64, f64_lanes - 1));
    return hn::IfThenZeroElse(hn::FirstN(f64, Distance),
                              hn::TableLookupLanes(vector, hn::IndicesFromVec(f64, from)));
#endif
  }
}

/// Lane i takes the sum of up to four lanes below it.
HWY_INLINE VecF64 sums_of_four_below(VecF64 vector) {
  if constexpr (f64_lanes <= 2) return slide_up<1>(vector);
  const VecF64 near = slide_up<1>(vector) + slide_up<2>(vector);
  if constexpr (f64_lanes == 4) return near + slide_up<3>(vector);
  return near + (slide_up<3>(vector) + slide_up<4>(vector));
}

/// Lane i takes `start` plus the sum of all the lanes below it.
HWY_INLINE VecF64 sums_below(VecF64 vector, VecF64 start) {
  const VecF64 near = sums_of_four_below(vector);
  if constexpr (f64_lanes <= 4) return near + start;
  return (near + start) + slide_up<4>(near);
}

}  // namespace fitlet::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
