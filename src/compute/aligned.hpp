#pragma once

#include <cstddef>
#include <new>
#include <vector>

namespace fitlet::compute {

/// A cache line, and the widest vector that fitlet uses.
inline constexpr std::size_t line_bytes = 64;

constexpr std::size_t divide_up(std::size_t value, std::size_t divisor) {
  return (value + divisor - 1) / divisor;
}

constexpr std::size_t round_up(std::size_t value, std::size_t multiple) {
  return divide_up(value, multiple) * multiple;
}

/// `count` rounded up so that as many values of T fill whole vectors on every target.
template <class T = double>
constexpr std::size_t padded(std::size_t count) {
  return round_up(count, line_bytes / sizeof(T));
}

template <class T>
struct LineAllocator {
  using value_type = T;

  LineAllocator() = default;
  template <class U>
  LineAllocator(const LineAllocator<U>& /*other*/) {}

  T* allocate(std::size_t count) {
    return static_cast<T*>(::operator new(count * sizeof(T), std::align_val_t{line_bytes}));
  }
  void deallocate(T* values, std::size_t /*count*/) {
    ::operator delete(values, std::align_val_t{line_bytes});
  }
  bool operator==(const LineAllocator&) const = default;
};

template <class T>
using AlignedVector = std::vector<T, LineAllocator<T>>;

}  // namespace fitlet::compute
