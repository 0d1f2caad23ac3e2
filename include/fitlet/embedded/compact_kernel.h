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

/* The code of value * 2^shift steps. One beyond FITLET_COMPACT_MOST_CODE is still to be clamped. */
FITLET_INLINE int32_t fitlet_compact_code(int64_t value, int shift, int64_t offset,
                                          int32_t multiplier) {
  const int32_t most = FITLET_COMPACT_MOST_STEPS;
  const int64_t origin = offset * FITLET_COMPACT_OFFSET_UNIT;
  int64_t steps = value;
  if (shift <= 0) {
    steps = value >> (shift > -63 ? -shift : 63);
  } else if (value == (int32_t)value && shift < 31) {
    steps = (int64_t)(int32_t)value * ((int32_t)1 << shift);
  } else {
    for (; shift > 0 && steps < INT64_MAX / 4 && steps > INT64_MIN / 4; --shift) steps *= 2;
  }
  const uint64_t above_least = (uint64_t)steps - (uint64_t)origin + (uint64_t)most;
  const int32_t centred = above_least <= 2 * (uint64_t)most ? (int32_t)above_least - most
                          : steps < origin                  ? -most
                                                            : most;
  return (centred * multiplier + (1 << (FITLET_COMPACT_MULTIPLIER_BITS - 1))) >>
         FITLET_COMPACT_MULTIPLIER_BITS;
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
  if (distance > FITLET_COMPACT_MOST_DISTANCE) return 0;
  const uint32_t exponent =
      (distance * width >> fitlet_compact_late_shift(width_shift)) + attenuation;
  if (exponent > FITLET_COMPACT_MOST_EXPONENT) return 0;
  return FITLET_READ(fitlet_compact_powers[exponent % (1 << FITLET_COMPACT_EXPONENT_BITS)]) >>
         (exponent >> FITLET_COMPACT_EXPONENT_BITS);
}

/* The words that a row of `count` values takes, and the values that they hold. */
#define FITLET_COMPACT_WORDS(count, bits) (((count) + 32 / (bits) - 1) / (32 / (bits)))
#define FITLET_COMPACT_PADDED(count, bits) (FITLET_COMPACT_WORDS(count, bits) * (32 / (bits)))

/* Both versions below define these:
 *   fitlet_compact_value      an element of a vector, which is declared FITLET_COMPACT_ALIGNED
 *   fitlet_compact_dot        the sum of row[j] * vector[j], for a row of signed values
 *   fitlet_compact_distance   the sum of (row[j] + vector[j])^2, for a row of values without a
 *                             sign, of which those with 4 bits count 16 times */
#if FITLET_PACKED

typedef int16_t fitlet_compact_value;
#define FITLET_COMPACT_ALIGNED __attribute__((aligned(8)))
/* Four elements of a vector, which one instruction loads. */
typedef uint64_t __attribute__((may_alias)) fitlet_compact_four;

/* Adds the products of bytes 0, 2, 1 and 3 with four elements. */
FITLET_ALWAYS_INLINE int32_t fitlet_compact_add_bytes(int32_t sum, uint32_t bytes, uint64_t four) {
  uint32_t pair;
  __asm__(
      "sxtb16 %1, %2\n smlad %0, %1, %Q3, %0\n"
      "sxtb16 %1, %2, ror #8\n smlad %0, %1, %R3, %0"
      : "+&r"(sum), "=&r"(pair)
      : "r"(bytes), "r"(four));
  return sum;
}

/* Adds 2^12 times the products of the highest two nibbles of each half with four elements. */
FITLET_ALWAYS_INLINE int64_t fitlet_compact_add_nibbles(int64_t sum, uint32_t first,
                                                        uint32_t second, uint64_t four) {
  __asm__("smlald %Q0, %R0, %1, %Q3\n smlald %Q0, %R0, %2, %R3"
          : "+&r"(sum)
          : "r"(first & 0xF000F000u), "r"(second & 0xF000F000u), "r"(four));
  return sum;
}

FITLET_ALWAYS_INLINE int32_t fitlet_compact_dot(const uint32_t* row, long words, int bits,
                                                const fitlet_compact_value* vector) {
  const fitlet_compact_four* fours = (const fitlet_compact_four*)(const void*)vector;
  int32_t sum = 0;
  int64_t wide_sum = 0;
  FITLET_UNROLL_BY_4
  for (long at = 0; at < words; ++at) {
    const uint32_t word = row[at];
    if (bits == 8) {
      sum = fitlet_compact_add_bytes(sum, word, fours[at]);
    } else {
      wide_sum = fitlet_compact_add_nibbles(wide_sum, word << 12, word << 8, fours[2 * at]);
      wide_sum = fitlet_compact_add_nibbles(wide_sum, word << 4, word, fours[2 * at + 1]);
    }
  }
  return bits == 8 ? sum : (int32_t)(wide_sum >> 12);
}

/* Adds the squares of four elements, to which it first adds bytes 0 and 2 of two rotated words. */
#define FITLET_COMPACT_ADD_SQUARES(sum, first, first_turn, second, second_turn, four) \
  do {                                                                                \
    uint32_t pair;                                                                    \
    __asm__("uxtab16 %1, %Q4, %2, ror #" #first_turn "\n smlad %0, %1, %1, %0\n"      \
            "uxtab16 %1, %R4, %3, ror #" #second_turn "\n smlad %0, %1, %1, %0"       \
            : "+&r"(sum), "=&r"(pair)                                                 \
            : "r"(first), "r"(second), "r"(four));                                    \
  } while (0)

FITLET_ALWAYS_INLINE uint32_t fitlet_compact_distance(const uint32_t* row, long words, int bits,
                                                      const fitlet_compact_value* vector) {
  const fitlet_compact_four* fours = (const fitlet_compact_four*)(const void*)vector;
  uint32_t sum = 0;
  FITLET_UNROLL_BY_4
  for (long at = 0; at < words; ++at) {
    const uint32_t word = row[at];
    if (bits == 8) {
      FITLET_COMPACT_ADD_SQUARES(sum, word, 0, word, 8, fours[at]);
    } else {
      const uint32_t low = word << 4 & 0xF0F0F0F0u;
      const uint32_t high = word & 0xF0F0F0F0u;
      FITLET_COMPACT_ADD_SQUARES(sum, low, 0, high, 0, fours[2 * at]);
      FITLET_COMPACT_ADD_SQUARES(sum, low, 8, high, 8, fours[2 * at + 1]);
    }
  }
  return sum;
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
