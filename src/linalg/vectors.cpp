#include "linalg/vectors.hpp"

#include <algorithm>
#include <numbers>

#include "linalg/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linalg/vectors.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include <hwy/contrib/math/math-inl.h>

#include "linalg/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace fitlet::linalg::HWY_NAMESPACE {

double dot_vectors(const double* a, const double* b, std::size_t size) {
  // Independent sums. Fewer wait for the latency of each multiply-add; more wait for the loads.
  constexpr std::size_t chains = 4;
  VecF64 sums[chains] = {hn::Zero(f64), hn::Zero(f64), hn::Zero(f64), hn::Zero(f64)};
  std::size_t i = 0;
  while (i + chains * f64_lanes <= size) {
    FITLET_UNROLL
    for (VecF64& sum : sums) {
      sum = hn::MulAdd(hn::LoadU(f64, a + i), hn::LoadU(f64, b + i), sum);
      i += f64_lanes;
    }
  }
  for (; i < size; i += f64_lanes) {
    const std::size_t count = std::min(f64_lanes, size - i);
    sums[0] = hn::MulAdd(load_first(a + i, count), load_first(b + i, count), sums[0]);
  }
  return sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
}

void add_scaled_vector(double* HWY_RESTRICT y, double scale, const double* HWY_RESTRICT x,
                       std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) y[i] += scale * x[i];
}

void scale_in_place(double* x, double scale, std::size_t size) {
  for (std::size_t i = 0; i < size; ++i) x[i] *= scale;
}

HWY_INLINE VecF64 cosine(VecF64 angle) {
  // Highway's Cos takes only moderate angles, so whole turns go first.
  const VecF64 turns = angle * hn::Set(f64, 0.5 * std::numbers::inv_pi);
  return hn::Cos(f64, (turns - hn::Round(turns)) * hn::Set(f64, 2.0 * std::numbers::pi));
}

void cosines_in_place(std::span<double> x, const double* phases, double amplitude) {
  const VecF64 amplitudes = hn::Set(f64, amplitude);
  std::size_t i = 0;
  for (; i + f64_lanes <= x.size(); i += f64_lanes) {
    const VecF64 angle = hn::LoadU(f64, &x[i]) + hn::LoadU(f64, phases + i);
    hn::StoreU(amplitudes * cosine(angle), f64, &x[i]);
  }
  if (const std::size_t count = x.size() - i; count > 0) {
    HWY_ALIGN double last[f64_lanes];
    hn::Store(amplitudes * cosine(load_first(&x[i], count) + load_first(phases + i, count)), f64,
              last);
    for (std::size_t lane = 0; lane < std::min(count, f64_lanes); ++lane) x[i + lane] = last[lane];
  }
}

}  // namespace fitlet::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitlet::linalg {

double dot(const double* a, const double* b, std::size_t size) {
  return FITLET_DISPATCH(dot_vectors)(a, b, size);
}

void add_scaled(double* y, double scale, const double* x, std::size_t size) {
  FITLET_DISPATCH(add_scaled_vector)(y, scale, x, size);
}

void scale_vector(double* x, double scale, std::size_t size) {
  FITLET_DISPATCH(scale_in_place)(x, scale, size);
}

void cosines(std::span<double> x, const double* phases, double amplitude) {
  FITLET_DISPATCH(cosines_in_place)(x, phases, amplitude);
}

}  // namespace fitlet::linalg
#endif
