#include "learners/compact/panel_steps.hpp"

#include <algorithm>
#include <cstdint>
#include <numbers>

#include "linalg/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "learners/compact/panel_steps.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "kernel/exp2-inl.hpp"
#include "linalg/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace fitlet::compact::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

constexpr hn::ScalableTag<float> f32;
using Vec = hn::Vec<hn::ScalableTag<float>>;
constexpr std::size_t lanes = hn::MaxLanes(f32);

// A tile's sums stay in registers: 16 of 32, or 8 of AVX2's 16.
constexpr std::size_t tile_lines = 4;
constexpr std::size_t tile_vectors = HWY_TARGET == HWY_AVX2 ? 2 : 4;

// Smaller powers are 0. A lower floor would let products of them become subnormal, which is slow. A
// higher one would show in the scores.
constexpr float least_exponent = -30;

HWY_INLINE Vec exp2(Vec x) {
  return hn::IfThenElseZero(x > hn::Set(f32, least_exponent),
                            kernel::HWY_NAMESPACE::exp2_of_negative<float>(x));
}

enum class Finish : std::uint8_t { store, add, multiply, exp2 };

template <Finish finish, std::size_t lines>
HWY_INLINE void multiply_tile(const Factor& a, std::size_t first, const float* in, float* out) {
  Vec sums[lines * tile_vectors];
  FITLET_UNROLL
  for (Vec& sum : sums) sum = hn::Zero(f32);
  const float* column = a.values + first * a.row_stride;
  for (std::size_t j = 0; j < a.columns; ++j, column += a.column_stride, in += panel_rows) {
    FITLET_UNROLL
    for (std::size_t i = 0; i < lines; ++i) {
      const Vec value = hn::Set(f32, column[i * a.row_stride]);
      FITLET_UNROLL
      for (std::size_t v = 0; v < tile_vectors; ++v) {
        Vec& sum = sums[i * tile_vectors + v];
        sum = hn::MulAdd(value, hn::Load(f32, in + v * lanes), sum);
      }
    }
  }
  FITLET_UNROLL
  for (std::size_t i = 0; i < lines * tile_vectors; ++i) {
    float* const place = out + (first + i / tile_vectors) * panel_rows + i % tile_vectors * lanes;
    Vec result = sums[i];
    if constexpr (finish == Finish::add) result = result + hn::Load(f32, place);
    if constexpr (finish == Finish::multiply) result = result * hn::Load(f32, place);
    if constexpr (finish == Finish::exp2) result = exp2(result);
    hn::Store(result, f32, place);
  }
}

template <Finish finish>
void multiply(const Factor& factor, const float* in, float* out, std::size_t rows) {
  const Factor a = factor;
  for (std::size_t row = 0; row < rows; row += tile_vectors * lanes) {
    std::size_t i = 0;
    for (; i + tile_lines <= a.rows; i += tile_lines) {
      multiply_tile<finish, tile_lines>(a, i, in + row, out + row);
    }
    for (; i < a.rows; ++i) multiply_tile<finish, 1>(a, i, in + row, out + row);
  }
}

/// One vector of dot products: those of `columns` lines of `few` with lanes / columns of `many`.
template <std::size_t columns>
HWY_INLINE void dot_tile(const float* many, const float* few, float* out, std::size_t stride) {
  constexpr std::size_t lines = lanes / columns;
  Vec sums[lanes];
  FITLET_UNROLL
  for (Vec& sum : sums) sum = hn::Zero(f32);
#pragma GCC unroll 1
  for (std::size_t row = 0; row < panel_rows; row += lanes) {
    FITLET_UNROLL
    for (std::size_t i = 0; i < lanes; ++i) {
      sums[i] = hn::MulAdd(hn::Load(f32, many + i % lines * panel_rows + row),
                           hn::Load(f32, few + i / lines * panel_rows + row), sums[i]);
    }
  }
#if HWY_TARGET != HWY_SCALAR
  // Each round halves the vectors, until lane i of the last holds the total of sums[i].
  FITLET_UNROLL
  for (std::size_t live = lanes / 2; live > 0; live /= 2) {
    FITLET_UNROLL
    for (std::size_t i = 0; i < live; ++i) {
      sums[i] = hn::ConcatEven(f32, sums[2 * i + 1], sums[2 * i]) +
                hn::ConcatOdd(f32, sums[2 * i + 1], sums[2 * i]);
    }
  }
#endif
  HWY_ALIGN float totals[lanes];
  hn::Store(sums[0], f32, totals);
  const hn::CappedTag<float, lines> part;
  FITLET_UNROLL
  for (std::size_t j = 0; j < columns; ++j, out += stride) {
    hn::StoreU(hn::LoadU(part, out) + hn::LoadU(part, totals + j * lines), part, out);
  }
}

void add_dots(const float* many, std::size_t many_lines, const float* few, std::size_t few_lines,
              float* out, std::size_t stride) {
  constexpr std::size_t columns = lanes >= 16 ? 4 : lanes >= 4 ? 2 : 1;
  for (std::size_t first = 0; first < many_lines; first += line_group) {
    for (std::size_t j = 0; j < few_lines;) {
      const bool wide = j + columns <= few_lines;
      for (std::size_t i = first; i < first + line_group; i += wide ? lanes / columns : lanes) {
        const float* const lines = many + i * panel_rows;
        if (wide) {
          dot_tile<columns>(lines, few + j * panel_rows, out + j * stride + i, stride);
        } else {
          dot_tile<1>(lines, few + j * panel_rows, out + j * stride + i, stride);
        }
      }
      j += wide ? columns : 1;
    }
  }
}

void scale_rows(const double* rows, const double* factors, std::size_t width, float* out) {
  using linalg::HWY_NAMESPACE::f64;
  const hn::Rebind<float, hn::ScalableTag<double>> narrow;
  const auto farthest = hn::Set(f64, 1e4);
  for (std::size_t row = 0; row < line_group; ++row, rows += width, out += width) {
    for (std::size_t j = 0; j < width; j += hn::Lanes(f64)) {
      const auto scaled = hn::Load(f64, rows + j) * hn::Load(f64, factors + j);
      const auto bounded = hn::Max(hn::Min(scaled, farthest), hn::Neg(farthest));
      hn::Store(hn::DemoteTo(narrow, bounded), narrow, out + j);
    }
  }
}

void softmax(float* scores, std::size_t lines) {
  const Vec to_base_2 = hn::Set(f32, std::numbers::log2e_v<float>);
  const float* const end = scores + lines * panel_rows;
  for (float* first = scores; first < scores + panel_rows; first += lanes) {
    // A single score stands against one of 0.
    Vec top = lines == 1 ? hn::Zero(f32) : hn::Load(f32, first);
    for (float* at = first; at < end; at += panel_rows) top = hn::Max(top, hn::Load(f32, at));
    Vec total = lines == 1 ? exp2(hn::Neg(top) * to_base_2) : hn::Zero(f32);
    for (float* at = first; at < end; at += panel_rows) {
      const Vec power = exp2((hn::Load(f32, at) - top) * to_base_2);
      hn::Store(power, f32, at);
      total = total + power;
    }
    const Vec inverse = hn::Set(f32, 1) / total;
    for (float* at = first; at < end; at += panel_rows) {
      hn::Store(hn::Load(f32, at) * inverse, f32, at);
    }
  }
}

void adam(const AdamStep& given, const float* gradient, const float* mobility, float* mean,
          float* square, float* values, std::size_t count) {
  const AdamStep step = given;
  // Keeps both running means clear of subnormal numbers, and the divisor above 0.
  const Vec tiny = hn::Set(f32, 1e-18F);
  for (std::size_t i = 0; i < count; i += lanes) {
    const Vec latest = hn::Load(f32, gradient + i);
    Vec first = hn::Load(f32, mean + i);
    Vec second = hn::Load(f32, square + i);
    first = hn::MulAdd(hn::Set(f32, step.gradient_share), latest + tiny - first, first);
    second = hn::MulAdd(hn::Set(f32, step.square_share), hn::MulAdd(latest, latest, tiny) - second,
                        second);
    hn::Store(first, f32, mean + i);
    hn::Store(second, f32, square + i);
    const Vec value = hn::Load(f32, values + i);
    const Vec move = hn::MulAdd(hn::Set(f32, step.rate), first / hn::Sqrt(second),
                                hn::Set(f32, step.decay) * value);
    hn::Store(hn::NegMulAdd(hn::Load(f32, mobility + i), move, value), f32, values + i);
  }
}

constexpr PanelSteps steps = {multiply<Finish::store>,
                              multiply<Finish::add>,
                              multiply<Finish::multiply>,
                              multiply<Finish::exp2>,
                              add_dots,
                              scale_rows,
                              softmax,
                              adam};

}  // namespace

const PanelSteps* target_steps() { return &steps; }

}  // namespace fitlet::compact::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitlet::compact {

const PanelSteps& panel_steps() { return *FITLET_DISPATCH(target_steps)(); }

}  // namespace fitlet::compact
#endif
