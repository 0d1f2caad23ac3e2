#pragma once

#include <cstddef>
#include <vector>

#include "fitlet/allocator.hpp"

namespace fitlet::runtime {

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
using AlignedVector = std::vector<T, detail::Allocator<T>>;

/// The same, but growing it leaves the new values unset.
template <class T>
using UnsetVector = std::vector<T, detail::UnsetAllocator<T>>;

/// Scratch space for `count` values. If it has to grow, those that were there are lost.
template <class T>
T* as_scratch(UnsetVector<T>& values, std::size_t count) {
  if (count > values.size()) {
    values = UnsetVector<T>();
    values.resize(count);
  }
  return values.data();
}

}  // namespace fitlet::runtime
