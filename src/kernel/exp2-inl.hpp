// The exponential of the kernels. Included once for each target, after highway.h.
#if defined(FITLET_EXP2_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FITLET_EXP2_INL
#undef FITLET_EXP2_INL
#else
#define FITLET_EXP2_INL
#endif

#include <array>
#include <cstddef>

HWY_BEFORE_NAMESPACE();
namespace fitlet::kernel::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// (2^f - 1) / f on [-1/2, 1/2], interpolated at Chebyshev nodes; highest power first.
inline constexpr std::array float_exp2_series = {1.5453163e-4F, 1.3390863e-3F, 9.6180826e-3F,
                                                 5.5503571e-2F, 0.24022651F,   0.69314719F};
inline constexpr std::array double_exp2_series = {
    4.4549605981865186e-10, 7.072585949269223e-09, 1.0178062445845774e-07, 1.321544258792169e-06,
    1.525273382983612e-05,  1.540353044173605e-04, 1.3333558146416936e-03, 9.618129107606888e-03,
    5.55041086648216e-02,   0.24022650695910097,   0.6931471805599453};

template <class T>
constexpr const auto& exp2_series() {
  if constexpr (sizeof(T) == 4) {
    return float_exp2_series;
  } else {
    return double_exp2_series;
  }
}

// 2^min(x, 0). The floor keeps results, and their products with coefficients, clear of the slow
// subnormal numbers.
template <class T>
HWY_INLINE auto exp2_of_negative(hn::Vec<hn::ScalableTag<T>> x) {
  const hn::ScalableTag<T> d;
  const hn::RebindToSigned<decltype(d)> bits;
  constexpr int mantissa_bits = sizeof(T) == 4 ? 23 : 52;
  x = hn::Max(hn::Min(x, hn::Zero(d)), hn::Set(d, sizeof(T) == 4 ? -80 : -900));
  // Adding 1.5 * 2^mantissa_bits leaves round(x) in the low bits.
  const auto shifter = hn::Set(d, static_cast<T>(3ULL << (mantissa_bits - 1)));
  const auto shifted = hn::Add(x, shifter);
  const auto fraction = hn::Sub(x, hn::Sub(shifted, shifter));
  const auto& series = exp2_series<T>();
  auto sum = hn::Set(d, series[0]);
#pragma GCC unroll 11
  for (std::size_t i = 1; i < series.size(); ++i) {
    sum = hn::MulAdd(sum, fraction, hn::Set(d, series[i]));
  }
  sum = hn::MulAdd(sum, fraction, hn::Set(d, 1));
  const auto exponent = hn::ShiftLeft<mantissa_bits>(hn::BitCast(bits, shifted));
  return hn::BitCast(d, hn::Add(hn::BitCast(bits, sum), exponent));
}

}  // namespace fitlet::kernel::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
