/* Quicker ways to the bits of fixed_kernel.h, for inputs of a few bits. This is C99 and C++. */
#ifndef FITLET_FIXED_SHORTCUTS_H
#define FITLET_FIXED_SHORTCUTS_H

#include <stddef.h>

#include "fixed_kernel.h"
#include "portable.h"

/* |a - b|_1 for `count` bytes. `flip` is 0x80 if they have a sign, and otherwise 0. */
FITLET_ALWAYS_INLINE uint32_t fitlet_fixed_byte_distance(const uint8_t* a, const uint8_t* b,
                                                         size_t count, uint8_t flip) {
  uint32_t sum = 0;
#if FITLET_PACKED
  if (count >= 4) {
    const uint32_t flips = flip * 0x01010101u;
    uint32_t left, right;
    /* The last word overlaps those before it, and is shifted to leave its own bytes. */
    fitlet_copy_bytes(&left, a + count - 4, 4);
    fitlet_copy_bytes(&right, b + count - 4, 4);
    const uint32_t overlap = 8 * ((0 - count) % 4);
    __asm__("usad8 %0, %1, %2"
            : "=r"(sum)
            : "r"((left ^ flips) >> overlap), "r"((right ^ flips) >> overlap));
    _Pragma("GCC unroll 8") for (size_t word = 0; word < (count - 1) / 4; ++word) {
      fitlet_copy_bytes(&left, a + 4 * word, 4);
      fitlet_copy_bytes(&right, b + 4 * word, 4);
      __asm__("usada8 %0, %1, %2, %0" : "+r"(sum) : "r"(left ^ flips), "r"(right ^ flips));
    }
    return sum;
  }
#endif
  FITLET_UNROLL_BY_4
  for (size_t j = 0; j < count; ++j) {
    const int gap = (a[j] ^ flip) - (b[j] ^ flip);
    sum += (uint32_t)(gap < 0 ? -gap : gap);
  }
  return sum;
}

/* The steps of the kernel depend only on the fraction of distance * 2^scale_log2. If that has few
 * bits, a table of 2^bits entries holds every result that they can have. */
FITLET_INLINE int fitlet_fixed_table_bits(int scale_log2) {
  return scale_log2 < 0 ? -scale_log2 : 0;
}

/* Whether there is such a table, with at most `most` entries. */
FITLET_INLINE int fitlet_fixed_has_table(int scale_log2, int frac_bits, uint32_t most) {
  const int bits = fitlet_fixed_table_bits(scale_log2);
  return bits < 32 && bits <= fitlet_fixed_work_bits(frac_bits) && most >> bits != 0;
}

/* 2^r, with frac_bits + 1, for the distances whose lowest bits are `index`. */
FITLET_INLINE uint32_t fitlet_fixed_table_entry(uint32_t index, int scale_log2, int frac_bits) {
  const int work_bits = fitlet_fixed_work_bits(frac_bits);
  uint32_t rest = fitlet_fixed_rest(fitlet_fixed_exponent(index, scale_log2, frac_bits), frac_bits);
  uint32_t power = 0;
  for (int j = 1; j <= fitlet_fixed_steps(frac_bits); ++j) {
    fitlet_fixed_step(&rest, &power, j, frac_bits);
  }
  return ((uint32_t)2 << frac_bits) + (power >> (work_bits - frac_bits - 1));
}

FITLET_ALWAYS_INLINE uint32_t fitlet_fixed_table_index(uint32_t distance, int scale_log2) {
  return distance & (((uint32_t)1 << fitlet_fixed_table_bits(scale_log2)) - 1);
}

/* fitlet_fixed_kernel(), for a distance below 2^31 and its entry. */
FITLET_ALWAYS_INLINE int32_t fitlet_fixed_kernel_from(uint32_t entry, uint32_t distance,
                                                      int scale_log2) {
  const int bits = fitlet_fixed_table_bits(scale_log2);
  uint32_t whole = (distance + (((uint32_t)1 << bits) - 1)) >> bits;
  if (scale_log2 > 0 && whole < 32) whole <<= scale_log2;
  return whole < 32 ? (int32_t)(((entry >> whole) + 1) >> 1) : 0;
}

#endif
