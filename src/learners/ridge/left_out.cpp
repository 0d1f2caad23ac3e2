#include "learners/ridge/left_out.hpp"

#include "linalg/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "learners/ridge/left_out.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "linalg/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace fitlet::ridge::HWY_NAMESPACE {

using namespace linalg::HWY_NAMESPACE;

double sum_left_out(const double* e, const double* d, const double* c, double t, double s,
                    std::size_t size) {
  VecF64 sum = hn::Zero(f64);
  for (std::size_t i = 0; i < size; i += f64_lanes) {
    const VecF64 cs = hn::Load(f64, c + i);
    const VecF64 error = hn::NegMulAdd(hn::Set(f64, t), cs, hn::Load(f64, e + i)) /
                         hn::NegMulAdd(hn::Set(f64, s) * cs, cs, hn::Load(f64, d + i));
    sum = hn::MulAdd(error, error, sum);
  }
  return sum_lanes(sum);
}

}  // namespace fitlet::ridge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitlet::ridge {

double left_out_error(const double* e, const double* d, const double* c, double t, double s,
                      std::size_t size) {
  return FITLET_DISPATCH(sum_left_out)(e, d, c, t, s, size);
}

}  // namespace fitlet::ridge
#endif
