#pragma once

#include "language.hpp"
#include "real_bits.h"

namespace fitlet {
namespace embedded {

/// The functions of real_bits.h, for either type.
inline uint32_t size_bits(const float& value) { return fitlet_float_size(&value); }
inline auto size_bits(const double& value) -> decltype(fitlet_double_size(&value)) {
  return fitlet_double_size(&value);
}
inline float as_computed(float value) { return fitlet_float_as_computed(value); }
inline double as_computed(double value) { return fitlet_double_as_computed(value); }
/// The host's vectors, which are never compiled with -Ofast.
template <class Vector>
Vector as_computed(const Vector& value) {
  return value;
}
inline bool is_finite(const float& value) { return fitlet_float_is_finite(&value) != 0; }
inline bool is_finite(const double& value) { return fitlet_double_is_finite(&value) != 0; }

/// Whether |value| <= limit. It is false for NaN under any compiler option.
template <class Real>
bool is_within(const Real& value, Real limit) {
  return size_bits(value) << 1 <= size_bits(limit) << 1;
}

}  // namespace embedded
}  // namespace fitlet
