#pragma once

#include <cstddef>
#include <new>

namespace fitlet::detail {

/// Memory that starts on a cache line. Large blocks ask for huge pages, since faulting in small
/// ones costs more than most passes over the numbers that they hold.
[[nodiscard]] void* allocate_bytes(std::size_t bytes);
void free_bytes(void* memory, std::size_t bytes) noexcept;

/// For containers of numbers.
template <class T>
struct Allocator {
  using value_type = T;

  Allocator() = default;
  template <class U>
  Allocator(const Allocator<U>& /*other*/) {}

  T* allocate(std::size_t count) { return static_cast<T*>(allocate_bytes(count * sizeof(T))); }
  void deallocate(T* values, std::size_t count) { free_bytes(values, count * sizeof(T)); }
  bool operator==(const Allocator&) const = default;
};

/// The same, but a number that is given no value is left unset.
template <class T>
struct UnsetAllocator : Allocator<T> {
  using Allocator<T>::Allocator;

  template <class U>
  void construct(U* place) {
    ::new (static_cast<void*>(place)) U;
  }
};

}  // namespace fitlet::detail
