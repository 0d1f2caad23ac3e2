#pragma once

#include <cstddef>

#include "runtime/aligned.hpp"

namespace fitlet::kernel {

/// Memory for either precision, which is not initialised and only grows. Fresh pages cost more
/// than the kernel values that fill them, so it is reused.
class Scratch {
 public:
  /// Holds at least `count` values from now on. What was there may be lost.
  template <class T>
  T* reserve(std::size_t count) {
    return reinterpret_cast<T*>(runtime::as_scratch(bytes_, count * sizeof(T)));
  }

  template <class T>
  [[nodiscard]] const T* data() const {
    return reinterpret_cast<const T*>(bytes_.data());
  }

 private:
  runtime::UnsetVector<std::byte> bytes_;
};

}  // namespace fitlet::kernel
