#include "learners/fixed/fixed_passes.hpp"

#include <algorithm>

#include "linalg/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "learners/fixed/fixed_passes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fitlet::fixed::HWY_NAMESPACE {

constexpr std::size_t width = FixedPanels::width;

/// Adds the distances over `count` features, whose sum must fit 32 bits.
HWY_INLINE void add_distances(const std::int32_t* panel, const std::int32_t* x, std::size_t count,
                              std::uint64_t* distances) {
  namespace hn = hwy::HWY_NAMESPACE;
  const hn::ScalableTag<std::int32_t> i32;
  const hn::RebindToUnsigned<decltype(i32)> u32;
  constexpr std::size_t lanes = hn::MaxLanes(i32);
  hn::Vec<decltype(u32)> sums[width / lanes];
  for (auto& sum : sums) sum = hn::Zero(u32);
  for (std::size_t j = 0; j < count; ++j) {
    const auto input = hn::Set(i32, x[j]);
    for (std::size_t k = 0; k < width / lanes; ++k) {
      const auto stored = hn::LoadU(i32, panel + j * width + k * lanes);
      sums[k] +=
          hn::BitCast(u32, hn::Max(input, stored)) - hn::BitCast(u32, hn::Min(input, stored));
    }
  }
  std::uint32_t parts[width];
  for (std::size_t k = 0; k < width / lanes; ++k) hn::StoreU(sums[k], u32, parts + k * lanes);
  for (std::size_t i = 0; i < width; ++i) distances[i] += parts[i];
}

HWY_FLATTEN void kernel_row(const FixedPanels& rows, const std::int32_t* x,
                            const embedded::FixedSvmSettings& settings, std::int32_t* out) {
  const int frac_bits = settings.format.frac_bits;
  const int scale_log2 = settings.scale_log2();
  const std::size_t run = std::size_t{1} << (32 - settings.format.input_bits());
  for (std::size_t first = 0; first < rows.padded_rows(); first += width) {
    std::uint64_t exponents[width] = {};
    for (std::size_t j = 0; j < rows.features(); j += run) {
      add_distances(rows.panel_at(first) + j * width, x + j, std::min(run, rows.features() - j),
                    exponents);
    }
    std::uint32_t rests[width];
    std::uint32_t powers[width] = {};
    for (std::size_t i = 0; i < width; ++i) {
      exponents[i] = fitlet_fixed_exponent(exponents[i], scale_log2, frac_bits);
      rests[i] = fitlet_fixed_rest(exponents[i], frac_bits);
    }
    for (int j = 1; j <= fitlet_fixed_steps(frac_bits); ++j) {
      for (std::size_t i = 0; i < width; ++i)
        fitlet_fixed_step(rests + i, powers + i, j, frac_bits);
    }
    for (std::size_t i = 0; i < width; ++i) {
      out[first + i] = fitlet_fixed_result(powers[i], exponents[i], frac_bits);
    }
  }
}

HWY_FLATTEN std::int64_t sum_products(const std::int32_t* coefficients, std::size_t count,
                                      const std::int32_t* kernel,
                                      const embedded::FixedArithmetic& arithmetic) {
  std::int64_t sum = 0;
  for (std::size_t i = 0; i < count; ++i) sum += arithmetic.product(coefficients[i], kernel[i]);
  return sum;
}

HWY_FLATTEN void iterate_smo(embedded::Smo<embedded::FixedArithmetic>& smo,
                             CachedKernel<std::int32_t>& kernel) {
  smo.iterate(kernel);
}

}  // namespace fitlet::fixed::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitlet::fixed {

void fixed_kernel_row(const FixedPanels& rows, const std::int32_t* x,
                      const embedded::FixedSvmSettings& settings, std::int32_t* out) {
  FITLET_DISPATCH(kernel_row)(rows, x, settings, out);
}

std::int64_t sum_fixed_products(std::span<const std::int32_t> coefficients,
                                const std::int32_t* kernel,
                                const embedded::FixedArithmetic& arithmetic) {
  return FITLET_DISPATCH(sum_products)(coefficients.data(), coefficients.size(), kernel,
                                       arithmetic);
}

void iterate(embedded::Smo<embedded::FixedArithmetic>& smo, CachedKernel<std::int32_t>& kernel) {
  FITLET_DISPATCH(iterate_smo)(smo, kernel);
}

}  // namespace fitlet::fixed
#endif
