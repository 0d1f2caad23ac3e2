/* The kernel 2^(-gamma |a - b|_1) in fixed point, by shifts and additions. This is C99 and C++:
 * the trainer includes it, and every exported fixed-point model carries a copy.
 *
 * With gamma |a - b|_1 = n - r, n whole and r in [0, 1), the kernel is 2^r shifted right by n.
 * Step j takes log2(1 + 2^-j) out of r if it fits, and then multiplies the result by 1 + 2^-j.
 *
 * Reference: Anguita, Pischiutta, Ridella and Sterpi, "Feed-Forward Support Vector Machine Without
 * Multipliers", 2006. */
#ifndef FITLET_FIXED_KERNEL_H
#define FITLET_FIXED_KERNEL_H

#include "portable.h"

/* The fraction bits inside the iteration, for a result with frac_bits, from 1 to 30. */
FITLET_INLINE int fitlet_fixed_work_bits(int frac_bits) {
  return frac_bits < 29 ? frac_bits + 3 : 32;
}

FITLET_INLINE int fitlet_fixed_steps(int frac_bits) { return frac_bits + 1; }

FITLET_INLINE uint32_t fitlet_fixed_difference(int32_t a, int32_t b) {
  return a > b ? (uint32_t)a - (uint32_t)b : (uint32_t)b - (uint32_t)a;
}

/* distance * 2^scale_log2, with the work bits as its fraction. From 32 up, the kernel is 0. */
FITLET_INLINE uint64_t fitlet_fixed_exponent(uint64_t distance, int scale_log2, int frac_bits) {
  const int work_bits = fitlet_fixed_work_bits(frac_bits);
  const int shift = scale_log2 + work_bits;
  const int left = shift > 0 ? shift : 0;
  const uint64_t most = (uint64_t)32 << work_bits;
  const uint64_t kept = distance >> (left - shift);
  return kept > most >> left ? most : kept << left;
}

/* The r that the steps start from. */
FITLET_INLINE uint32_t fitlet_fixed_rest(uint64_t exponent, int frac_bits) {
  return ((uint32_t)0 - (uint32_t)exponent) &
         (UINT32_MAX >> (32 - fitlet_fixed_work_bits(frac_bits)));
}

/* Step j, from 1. The result so far is 1 + *power, so that its fraction has all 32 bits. */
FITLET_INLINE void fitlet_fixed_step(uint32_t* rest, uint32_t* power, int j, int frac_bits) {
  /* 2^32 log2(1 + 2^-j) */
  static const uint32_t logarithms[31] FITLET_FLASH = {
      0x95C01A3Au, 0x5269E12Fu, 0x2B803474u, 0x1663F6FBu, 0x0B5D69BBu, 0x05B9E5A1u, 0x02DFCA17u,
      0x01709C47u, 0x00B87C20u, 0x005C4995u, 0x002E27ACu, 0x0017148Fu, 0x000B8A76u, 0x0005C546u,
      0x0002E2A6u, 0x00017154u, 0x0000B8AAu, 0x00005C55u, 0x00002E2Bu, 0x00001715u, 0x00000B8Bu,
      0x000005C5u, 0x000002E3u, 0x00000171u, 0x000000B9u, 0x0000005Cu, 0x0000002Eu, 0x00000017u,
      0x0000000Cu, 0x00000006u, 0x00000003u};
  const int work_bits = fitlet_fixed_work_bits(frac_bits);
  const int dropped = 32 - work_bits;
  const uint32_t logarithm =
      (FITLET_READ(logarithms[j - 1]) + (((uint32_t)1 << dropped) >> 1)) >> dropped;
  const uint32_t growth = ((uint32_t)1 << (work_bits - j)) + (((*power >> (j - 1)) + 1) >> 1);
  const uint32_t fits = (uint32_t)0 - (uint32_t)(*rest >= logarithm);
  *rest -= fits & logarithm;
  *power += fits & growth;
}

FITLET_INLINE int32_t fitlet_fixed_result(uint32_t power, uint64_t exponent, int frac_bits) {
  const int work_bits = fitlet_fixed_work_bits(frac_bits);
  const uint64_t one = (uint64_t)1 << work_bits;
  const uint64_t whole = (exponent + one - 1) >> work_bits;
  return (int32_t)((((one + power) >> (whole + (uint64_t)(work_bits - frac_bits - 1))) + 1) >> 1);
}

/* 2^(-distance * 2^scale_log2) with frac_bits, within 2 units of the last place and exact for a
 * distance of 0. scale_log2 is log2(gamma) less the fraction bits of the inputs. */
FITLET_INLINE int32_t fitlet_fixed_kernel(uint64_t distance, int scale_log2, int frac_bits) {
  const uint64_t exponent = fitlet_fixed_exponent(distance, scale_log2, frac_bits);
  uint32_t rest = fitlet_fixed_rest(exponent, frac_bits);
  uint32_t power = 0;
  for (int j = 1; j <= fitlet_fixed_steps(frac_bits); ++j) {
    fitlet_fixed_step(&rest, &power, j, frac_bits);
  }
  return fitlet_fixed_result(power, exponent, frac_bits);
}

/* coefficient * kernel / 2^shift, cut toward zero: flooring would make the bias drift. */
FITLET_INLINE int64_t fitlet_fixed_product(int32_t coefficient, int32_t kernel, int shift) {
  const uint32_t size = fitlet_fixed_difference(coefficient, 0);
  const int64_t product = (int64_t)(((uint64_t)size * (uint32_t)kernel) >> (shift & 31));
  return coefficient < 0 ? -product : product;
}

/* Brings an input into its range, and counts it if it was outside. */
FITLET_INLINE int32_t fitlet_fixed_clamp(int64_t input, int32_t least, int32_t most,
                                         uint32_t* clamped) {
  if (input >= least && input <= most) return (int32_t)input;
  ++*clamped;
  return input < least ? least : most;
}

/* The decision function of the different classes a and b, in the order (0, 1), (0, 2), ... */
FITLET_INLINE uint32_t fitlet_fixed_pair(uint32_t a, uint32_t b, uint32_t classes) {
  const uint32_t low = a < b ? a : b;
  return low * (2 * classes - low - 1) / 2 + (a + b - 2 * low - 1);
}

/* The class that wins most pairs, and the first such. A positive decision is for the lower class.
 */
FITLET_INLINE uint32_t fitlet_fixed_vote(const int64_t* decisions, uint32_t classes) {
  uint32_t best = 0;
  uint32_t best_wins = 0;
  for (uint32_t own = 0; own < classes; ++own) {
    uint32_t wins = 0;
    for (uint32_t other = 0; other < classes; ++other) {
      if (other == own) continue;
      if ((decisions[fitlet_fixed_pair(own, other, classes)] > 0) == (own < other)) ++wins;
    }
    if (wins > best_wins) {
      best = own;
      best_wins = wins;
    }
  }
  return best;
}

#endif
