/* Floating point that stays right under -Ofast and -ffast-math. These let a compiler assume that no
 * number is NAN or infinite, and so drop every test for one; they also let it reorder sums. So a
 * number is tested by its bits, read from memory. This is C99 and C++. */
#ifndef FITLET_REAL_BITS_H
#define FITLET_REAL_BITS_H

#include <float.h>

#include "portable.h"

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__)
#define FITLET_UNFOLDED volatile
#else
#define FITLET_UNFOLDED
#endif

/* Defines, for a type whose infinity has these bits:
 *   size          the bits without the sign, which order numbers by size, and put NAN last
 *   is_finite, is_nan, set_nan
 *   as_computed   its argument, which the compiler must not merge with what is done to it next */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types. */
#define FITLET_REAL_BITS(Real, Bits, infinity)                        \
  FITLET_INLINE Bits fitlet_##Real##_size(const Real* value) {        \
    Bits bits;                                                        \
    fitlet_copy_bytes(&bits, FITLET_ALIGNED(value), sizeof bits);     \
    return bits << 1 >> 1;                                            \
  }                                                                   \
  FITLET_INLINE int fitlet_##Real##_is_finite(const Real* value) {    \
    return fitlet_##Real##_size(value) < (infinity);                  \
  }                                                                   \
  FITLET_INLINE int fitlet_##Real##_is_nan(const Real* value) {       \
    return fitlet_##Real##_size(value) > (infinity);                  \
  }                                                                   \
  FITLET_INLINE void fitlet_##Real##_set_nan(Real* value) {           \
    const FITLET_UNFOLDED Bits hidden = (infinity) | (infinity) >> 1; \
    const Bits bits = hidden;                                         \
    fitlet_copy_bytes(value, &bits, sizeof bits);                     \
  }                                                                   \
  FITLET_INLINE Real fitlet_##Real##_as_computed(Real value) {        \
    const FITLET_UNFOLDED Real kept = value;                          \
    return kept;                                                      \
  }
/* NOLINTEND(bugprone-macro-parentheses) */

FITLET_REAL_BITS(float, uint32_t, 0x7F800000UL)
#if DBL_MANT_DIG == FLT_MANT_DIG
FITLET_REAL_BITS(double, uint32_t, 0x7F800000UL)
#else
FITLET_REAL_BITS(double, uint64_t, 0x7FF0000000000000ULL)
#endif

#endif
