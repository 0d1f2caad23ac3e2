#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>

namespace fitlet::svm {

/// Aligned memory that is not initialised and only grows. Fresh pages cost more than the kernel
/// values that fill them, so it is reused, and asks for huge pages.
class Room {
 public:
  /// Makes room for `count` values. What was there may be lost.
  template <class T>
  T* reserve(std::size_t count) {
    reserve_bytes(count * sizeof(T));
    return static_cast<T*>(memory_.get());
  }

  template <class T>
  [[nodiscard]] const T* data() const {
    return static_cast<const T*>(memory_.get());
  }

 private:
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };

  void reserve_bytes(std::size_t bytes);

  std::unique_ptr<void, Free> memory_;
  std::size_t bytes_ = 0;
};

}  // namespace fitlet::svm
