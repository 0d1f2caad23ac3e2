#pragma once

// These headers are C++11 and need no C++ library, since many toolchains for small processors have
// neither more nor one. This file has what they use in its place.

#include <stddef.h>
#include <stdint.h>

#include "portable.h"

// For programs that write std::size_t and std::uint8_t.
#ifdef __has_include
#if __has_include(<cstdint>)
#include <cstddef>
#include <cstdint>
#endif
#endif

#if __cplusplus >= 201703L
#define FITLET_NODISCARD [[nodiscard]]
#else
#define FITLET_NODISCARD
#endif

/// Unrolls the next loop on a Cortex-M with an FPU, where counting is a fifth of a short loop.
/// Without an FPU it would only cost flash, and a host makes vectors of the loop.
#if defined(__ARM_FP) && defined(__ARM_ARCH_PROFILE) && __ARM_ARCH_PROFILE == 'M' && \
    !defined(FITLET_NO_UNROLL)
#define FITLET_DEVICE_UNROLL FITLET_UNROLL_BY_4
#else
#define FITLET_DEVICE_UNROLL
#endif

/// Without an FPU, the time goes on the arithmetic, so a function may as well be compiled for size.
#if defined(__GNUC__) && \
    (defined(__SOFTFP__) || defined(__riscv_float_abi_soft) || defined(__AVR__))
#define FITLET_SMALL __attribute__((noinline, cold))
#else
#define FITLET_SMALL
#endif

namespace fitlet {
namespace embedded {

template <class T>
constexpr T lesser(T a, T b) {
  return b < a ? b : a;
}
template <class T>
constexpr T greater(T a, T b) {
  return a < b ? b : a;
}

/// Elements that the caller owns. An array converts to it, and so does anything with data() and
/// size(), such as a std::vector or a std::span.
template <class T>
class Span {
 public:
  constexpr Span() = default;
  constexpr Span(T* data, size_t size) : data_(data), size_(size) {}
  template <size_t Size>
  constexpr Span(T (&array)[Size]) : data_(array), size_(Size) {}
  template <class Range, class = decltype(static_cast<Range*>(nullptr)->data())>
  constexpr Span(Range& range) : data_(range.data()), size_(range.size()) {}
  template <class Range, class = decltype(static_cast<Range*>(nullptr)->data())>
  constexpr Span(const Range& range) : data_(range.data()), size_(range.size()) {}

  constexpr T* data() const { return data_; }
  constexpr size_t size() const { return size_; }
  constexpr T* begin() const { return data_; }
  constexpr T* end() const { return data_ + size_; }
  constexpr T& operator[](size_t index) const { return data_[index]; }

 private:
  T* data_ = nullptr;
  size_t size_ = 0;
};

/// The same for exactly Size elements, which the compiler checks: an array, a std::array or a
/// std::span of that size.
template <class T, size_t Size>
class SizedSpan {
 public:
  constexpr SizedSpan(T (&array)[Size]) : data_(array) {}
  template <template <class, size_t> class Range, class Element>
  constexpr SizedSpan(Range<Element, Size>& range) : data_(range.data()) {}
  template <template <class, size_t> class Range, class Element>
  constexpr SizedSpan(const Range<Element, Size>& range) : data_(range.data()) {}

  /// For a pointer, whose size the caller vouches for.
  static constexpr SizedSpan at(T* data) { return SizedSpan(data, Size); }

  constexpr T* data() const { return data_; }
  static constexpr size_t size() { return Size; }
  constexpr T* begin() const { return data_; }
  constexpr T* end() const { return data_ + Size; }
  constexpr T& operator[](size_t index) const { return data_[index]; }

 private:
  constexpr SizedSpan(T* data, size_t /*size*/) : data_(data) {}

  T* data_;
};

}  // namespace embedded
}  // namespace fitlet
