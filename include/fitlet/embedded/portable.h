/* What differs between compilers and processors. This is C99 and C++, and every exported model
 * carries a copy. */
#ifndef FITLET_PORTABLE_H
#define FITLET_PORTABLE_H

#include <stdint.h>

#ifdef __GNUC__
#define FITLET_INLINE static inline __attribute__((unused))
#define FITLET_ALWAYS_INLINE static inline __attribute__((unused, always_inline))
#define FITLET_ONE_COPY __attribute__((noinline))
#define FITLET_NEVER_INLINE static __attribute__((unused, noinline))
#else
#define FITLET_INLINE static inline
#define FITLET_ALWAYS_INLINE static inline
#define FITLET_ONE_COPY
#define FITLET_NEVER_INLINE static inline
#endif

/* For a loop of a few steps, whose shifts become constants when it is unrolled. */
#if defined(__clang__) || (defined(__GNUC__) && __GNUC__ >= 8)
#define FITLET_UNROLL_BY_4 _Pragma("GCC unroll 4")
#else
#define FITLET_UNROLL_BY_4
#endif

#ifdef __GNUC__
#define fitlet_copy_bytes __builtin_memcpy
/* A copy from such a pointer is one load, and no call. */
#define FITLET_ALIGNED(pointer) __builtin_assume_aligned(pointer, __alignof__(*(pointer)))
#else
#include <string.h>
#define fitlet_copy_bytes memcpy
#define FITLET_ALIGNED(pointer) (pointer)
#endif

/* An AVR copies constants to RAM unless they are marked, and then reads them with other
 * instructions. So a table is declared with FITLET_FLASH, and its elements read by FITLET_READ, or
 * as bytes by FITLET_COPY. */
#ifdef __AVR__
#include <avr/pgmspace.h>
#define FITLET_FLASH PROGMEM
#define FITLET_COPY(to, from) memcpy_P(to, from, sizeof *(from))
#define FITLET_READ(element)                    \
  __extension__({                               \
    union {                                     \
      char bytes[sizeof(element)];              \
      __typeof__(element) value;                \
    } fitlet_copy = {{0}};                      \
    FITLET_COPY(fitlet_copy.bytes, &(element)); \
    fitlet_copy.value;                          \
  })
#else
#define FITLET_FLASH
#define FITLET_COPY(to, from) fitlet_copy_bytes(to, from, sizeof *(from))
#define FITLET_READ(element) (element)
#endif

/* Whether to use the instructions that work on the halves or bytes of a word, as on a Cortex-M4, M7
 * or M33. They change no result. Define FITLET_PACKED as 0 to get plain C there too. */
#ifndef FITLET_PACKED
#if defined(__GNUC__) && defined(__ARM_FEATURE_SIMD32) && !defined(__ARM_BIG_ENDIAN)
#define FITLET_PACKED 1
#else
#define FITLET_PACKED 0
#endif
#endif

#endif
