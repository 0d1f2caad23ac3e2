/* The arithmetic of a compact model, in integers; fitlet/compact_tables.hpp has its equations. This
 * is C99 and C++: the host includes it, and every such model that is exported carries a copy.
 *
 * A row of a table is packed in 32-bit words, of four values with 8 bits or eight with 4. Value 2p
 * of a word lies at bit p * bits and value 2p + 1 sixteen bits higher, so that one mask takes out a
 * pair. A row is padded with zeros.
 *
 * No sum can pass 32 bits. A table's value is at most 2^7 in size, and a code below 2^9:
 *   a projection    2^14 features * 2^7 * 2^9, and a bias of 2^29      < 2^31
 *   a distance      2^13 dimensions * (2^7 + 2^9)^2                    < 2^32
 *   a block's score 2^7 centres * 2^7 * a kernel value below 2^15      < 2^31 */
#ifndef FITLET_COMPACT_KERNEL_H
#define FITLET_COMPACT_KERNEL_H

#include "portable.h"

#define FITLET_COMPACT_MOST_CODE 511
/* The scaler rounds an input down to a step of at most 1/16 of a code. Its offset counts units of
 * this many steps, and its multiplier has this many fraction bits. */
#define FITLET_COMPACT_OFFSET_UNIT 8
#define FITLET_COMPACT_MULTIPLIER_BITS 12
/* This many steps are beyond the last code for any multiplier, which is 0 or from 128 to 255. */
#define FITLET_COMPACT_MOST_STEPS 32767
/* The fraction bits of an exponent and of a kernel value. */
#define FITLET_COMPACT_EXPONENT_BITS 7
#define FITLET_COMPACT_KERNEL_BITS 15
/* Beyond these the kernel is 0. The first keeps a distance times a width within 32 bits. */
#define FITLET_COMPACT_MOST_DISTANCE 0x7FFFFFu
#define FITLET_COMPACT_MOST_EXPONENT 0x7FFu
/* The centres whose kernel values are held at a time. Fewer take less stack, and more instructions
 * to start each sum. */
#define FITLET_COMPACT_BLOCK 128
/* A centre is stored with this added, on the scale of the codes, so that it has no sign. */
#define FITLET_COMPACT_CENTER_BIAS 128

/* 2^15 * 2^(-(i + 1/2) / 128). The half makes up for an exponent that was rounded down. */
static const uint16_t fitlet_compact_powers[1 << FITLET_COMPACT_EXPONENT_BITS] FITLET_FLASH = {
    32679, 32503, 32327, 32153, 31979, 31806, 31635, 31464, 31294, 31125, 30957, 30790, 30623,
    30458, 30293, 30130, 29967, 29805, 29644, 29484, 29325, 29167, 29009, 28852, 28697, 28542,
    28388, 28234, 28082, 27930, 27779, 27629, 27480, 27332, 27184, 27037, 26891, 26746, 26601,
    26458, 26315, 26173, 26031, 25891, 25751, 25612, 25474, 25336, 25199, 25063, 24928, 24793,
    24659, 24526, 24394, 24262, 24131, 24001, 23871, 23742, 23614, 23486, 23359, 23233, 23108,
    22983, 22859, 22735, 22613, 22491, 22369, 22248, 22128, 22009, 21890, 21772, 21654, 21537,
    21421, 21305, 21190, 21076, 20962, 20849, 20736, 20624, 20513, 20402, 20292, 20182, 20073,
    19965, 19857, 19750, 19643, 19537, 19431, 19326, 19222, 19118, 19015, 18912, 18810, 18708,
    18607, 18507, 18407, 18308, 18209, 18110, 18013, 17915, 17819, 17722, 17627, 17531, 17437,
    17343, 17249, 17156, 17063, 16971, 16879, 16788, 16697, 16607, 16518, 16428};

/* value * 2^shift, rounded down, less `origin`. One far beyond any code may come out smaller. */
FITLET_NEVER_INLINE int32_t fitlet_compact_wide_steps(int64_t value, int64_t origin, int shift) {
  const int32_t most = FITLET_COMPACT_MOST_STEPS;
  if (shift < 0) value >>= shift > -63 ? -shift : 63;
  for (; shift > 0 && value < INT64_MAX / 4 && value > INT64_MIN / 4; --shift) value *= 2;
  if (value < origin - most) return -most;
  return value > origin + most ? most : (int32_t)(value - origin);
}

/* The code of value * 2^shift steps. One beyond FITLET_COMPACT_MOST_CODE is still to be clamped. */
FITLET_ALWAYS_INLINE int32_t fitlet_compact_code(int64_t value, int shift, int64_t offset,
                                                 int32_t multiplier) {
  /* Most rows need only 32 bits. A difference that wraps around is far beyond 16. */
  const int left = shift < 0 ? 0 : shift > 31 ? 31 : shift;
  const int right = left - shift < 0 ? 0 : left - shift > 31 ? 31 : left - shift;
  const int32_t raised = (int32_t)((uint32_t)value << left);
  int32_t steps =
      (int32_t)((uint32_t)(raised >> right) - (uint32_t)offset * FITLET_COMPACT_OFFSET_UNIT);
  if (raised >> left != value || offset != (int16_t)offset || steps != (int16_t)steps) {
    steps = fitlet_compact_wide_steps(value, offset * FITLET_COMPACT_OFFSET_UNIT, shift);
  }
  return (steps * multiplier + (1 << (FITLET_COMPACT_MULTIPLIER_BITS - 1))) >>
         FITLET_COMPACT_MULTIPLIER_BITS;
}

/* Brings a code into its range, and counts it in *clamped if it was outside. */
FITLET_ALWAYS_INLINE int fitlet_compact_clamp(int64_t code, uint32_t* clamped) {
  if (code >= -FITLET_COMPACT_MOST_CODE && code <= FITLET_COMPACT_MOST_CODE) return (int)code;
  ++*clamped;
  return code < 0 ? -FITLET_COMPACT_MOST_CODE : FITLET_COMPACT_MOST_CODE;
}

/* The bits that a distance loses before it is multiplied by a width, and that the product loses. */
FITLET_INLINE int fitlet_compact_early_shift(int width_shift) {
  const int shift = width_shift - FITLET_COMPACT_EXPONENT_BITS;
  return shift > 8 ? shift - 8 : 0;
}
FITLET_INLINE int fitlet_compact_late_shift(int width_shift) {
  return width_shift - FITLET_COMPACT_EXPONENT_BITS - fitlet_compact_early_shift(width_shift);
}

/* 2^-(distance * width / 2^width_shift + attenuation / 128), with FITLET_COMPACT_KERNEL_BITS. */
FITLET_ALWAYS_INLINE int fitlet_compact_kernel(uint32_t distance, uint32_t width, int width_shift,
                                               uint32_t attenuation) {
  distance >>= fitlet_compact_early_shift(width_shift);
  if (distance > FITLET_COMPACT_MOST_DISTANCE) distance = FITLET_COMPACT_MOST_DISTANCE;
  uint32_t exponent = (distance * width >> fitlet_compact_late_shift(width_shift)) + attenuation;
#if FITLET_PACKED
  __asm__("usat %0, #11, %0" : "+r"(exponent));
#else
  if (exponent > FITLET_COMPACT_MOST_EXPONENT) return 0;
#endif
  return FITLET_READ(fitlet_compact_powers[exponent % (1 << FITLET_COMPACT_EXPONENT_BITS)]) >>
         (exponent >> FITLET_COMPACT_EXPONENT_BITS);
}

/* The words that a row of `count` values takes, and the elements that a vector needs. */
#define FITLET_COMPACT_WORDS(count, bits) (((count) + 32 / (bits) - 1) / (32 / (bits)))
#define FITLET_COMPACT_PADDED(count) (((count) + 7) / 8 * 8)

/* Both versions below define these:
 *   fitlet_compact_value      an element of a vector, which is declared FITLET_COMPACT_ALIGNED
 *   fitlet_compact_dot        the sum of row[j] * vector[j], for a row of signed values
 *   fitlet_compact_distance   the sum of (row[j] + vector[j])^2, for a row of values without a
 *                             sign, of which those with 4 bits count 16 times */
#if FITLET_PACKED

typedef int16_t fitlet_compact_value;
#define FITLET_COMPACT_ALIGNED __attribute__((aligned(4)))

/* Takes the next eight elements as four pairs, in one instruction that compilers do not find. */
FITLET_ALWAYS_INLINE void fitlet_compact_load(const fitlet_compact_value** vector,
                                              uint32_t* pairs) {
  register uint32_t a __asm__("r3"), b __asm__("r4"), c __asm__("r5"), d __asm__("r6");
  __asm__ volatile("ldm %4!, {%0, %1, %2, %3}"
                   : "=r"(a), "=r"(b), "=r"(c), "=r"(d), "+r"(*vector)
                   :
                   : "memory");
  pairs[0] = a;
  pairs[1] = b;
  pairs[2] = c;
  pairs[3] = d;
}

/* Adds the products of bytes 0, 2, 1 and 3 with two pairs. */
FITLET_ALWAYS_INLINE int32_t fitlet_compact_add_products(int32_t sum, uint32_t bytes,
                                                         uint32_t first, uint32_t second) {
  uint32_t even;
  __asm__(
      "sxtb16 %1, %2\n smlad %0, %1, %3, %0\n"
      "sxtb16 %2, %2, ror #8\n smlad %0, %2, %4, %0"
      : "+&r"(sum), "=&r"(even), "+&r"(bytes)
      : "r"(first), "r"(second));
  return sum;
}

/* Adds 2^12 times the products of eight nibbles with four pairs. A nibble is moved to the top of
 * its half, where it has its sign. */
FITLET_ALWAYS_INLINE int64_t fitlet_compact_add_nibbles(int64_t sum, uint32_t nibbles,
                                                        const uint32_t* pairs) {
  uint32_t top;
  __asm__(
      "and %1, %2, %3, lsl #12\n smlald %Q0, %R0, %1, %4\n"
      "and %1, %2, %3, lsl #8\n smlald %Q0, %R0, %1, %5\n"
      "and %1, %2, %3, lsl #4\n smlald %Q0, %R0, %1, %6\n"
      "and %1, %2, %3\n smlald %Q0, %R0, %1, %7"
      : "+&r"(sum), "=&r"(top)
      : "r"(0xF000F000u), "r"(nibbles), "r"(pairs[0]), "r"(pairs[1]), "r"(pairs[2]), "r"(pairs[3]));
  return sum;
}

/* Adds the squares of two pairs, to which it first adds bytes 0, 2, 1 and 3. */
FITLET_ALWAYS_INLINE uint32_t fitlet_compact_add_squares(uint32_t sum, uint32_t bytes,
                                                         uint32_t first, uint32_t second) {
  __asm__(
      "uxtab16 %1, %1, %3\n smlad %0, %1, %1, %0\n"
      "uxtab16 %2, %2, %3, ror #8\n smlad %0, %2, %2, %0"
      : "+&r"(sum), "+&r"(first), "+&r"(second)
      : "r"(bytes));
  return sum;
}

FITLET_ALWAYS_INLINE int32_t fitlet_compact_dot(const uint32_t* row, long words, int bits,
                                                const fitlet_compact_value* vector) {
  uint32_t pairs[4];
  if (bits == 4) {
    int64_t sum = 0;
    FITLET_UNROLL_BY_4
    for (const uint32_t* end = row + words; row != end; ++row) {
      fitlet_compact_load(&vector, pairs);
      sum = fitlet_compact_add_nibbles(sum, *row, pairs);
    }
    return (int32_t)(sum >> 12);
  }
  int32_t sum = 0;
  FITLET_UNROLL_BY_4
  for (const uint32_t* end = row + words / 2 * 2; row != end; row += 2) {
    fitlet_compact_load(&vector, pairs);
    sum = fitlet_compact_add_products(sum, row[0], pairs[0], pairs[1]);
    sum = fitlet_compact_add_products(sum, row[1], pairs[2], pairs[3]);
  }
  if (words % 2 == 0) return sum;
  fitlet_compact_load(&vector, pairs);
  return fitlet_compact_add_products(sum, *row, pairs[0], pairs[1]);
}

FITLET_ALWAYS_INLINE uint32_t fitlet_compact_distance(const uint32_t* row, long words, int bits,
                                                      const fitlet_compact_value* vector) {
  const long step = bits / 4;
  uint32_t pairs[4];
  uint32_t sum = 0;
  FITLET_UNROLL_BY_4
  for (const uint32_t* end = row + words / step * step; row != end; row += step) {
    fitlet_compact_load(&vector, pairs);
    if (bits == 4) {
      const uint32_t word = *row;
      sum = fitlet_compact_add_squares(sum, word << 4 & 0xF0F0F0F0u, pairs[0], pairs[2]);
      sum = fitlet_compact_add_squares(sum, word & 0xF0F0F0F0u, pairs[1], pairs[3]);
    } else {
      sum = fitlet_compact_add_squares(sum, row[0], pairs[0], pairs[1]);
      sum = fitlet_compact_add_squares(sum, row[1], pairs[2], pairs[3]);
    }
  }
  if (words % step == 0) return sum;
  fitlet_compact_load(&vector, pairs);
  return fitlet_compact_add_squares(sum, *row, pairs[0], pairs[1]);
}

#else

/* A Cortex-M0 loads an int in one instruction, and an int16_t in two. */
typedef int fitlet_compact_value;
#define FITLET_COMPACT_ALIGNED

FITLET_ALWAYS_INLINE int32_t fitlet_compact_dot(const uint32_t* row, long words, int bits,
                                                const fitlet_compact_value* vector) {
  int32_t sum = 0;
  for (const uint32_t* end = row + words; row != end; ++row, vector += 32 / bits) {
    const uint32_t word = FITLET_READ(*row);
    FITLET_UNROLL_BY_4
    for (int pair = 0; pair < 16 / bits; ++pair) {
      sum += ((int32_t)(word << (32 - bits - pair * bits)) >> (32 - bits)) * vector[2 * pair];
      sum += ((int32_t)(word << (16 - bits - pair * bits)) >> (32 - bits)) * vector[2 * pair + 1];
    }
  }
  return sum;
}

FITLET_ALWAYS_INLINE uint32_t fitlet_compact_distance(const uint32_t* row, long words, int bits,
                                                      const fitlet_compact_value* vector) {
  const uint32_t mask = bits == 8 ? 0xFF : 0xF0;
  uint32_t sum = 0;
  for (const uint32_t* end = row + words; row != end; ++row, vector += 32 / bits) {
    const uint32_t word = FITLET_READ(*row);
    FITLET_UNROLL_BY_4
    for (int pair = 0; pair < 16 / bits; ++pair) {
      const uint32_t even = bits == 4 && pair == 0 ? word << 4 : word >> (pair * bits + bits - 8);
      const int32_t first = (int32_t)(even & mask) + vector[2 * pair];
      sum += (uint32_t)(first * first);
      const int32_t second =
          (int32_t)(word >> (pair * bits + bits + 8) & mask) + vector[2 * pair + 1];
      sum += (uint32_t)(second * second);
    }
  }
  return sum;
}

#endif
#endif
