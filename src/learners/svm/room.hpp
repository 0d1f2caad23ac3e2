#pragma once

#include <cstddef>

#include "runtime/aligned.hpp"

namespace fitlet::svm {

/// Memory for either precision, which is not initialised and only grows. Fresh pages cost more
/// than the kernel values that fill them, so it is reused.
class Room {
 public:
  /// Makes room for `count` values. What was there may be lost.
  template <class T>
  T* reserve(std::size_t count) {
    return reinterpret_cast<T*>(runtime::make_room(bytes_, count * sizeof(T)));
  }

  template <class T>
  [[nodiscard]] const T* data() const {
    return reinterpret_cast<const T*>(bytes_.data());
  }

 private:
  runtime::UnsetVector<std::byte> bytes_;
};

}  // namespace fitlet::svm
