#pragma once

#include <cstddef>
#include <cstdlib>
#include <memory>
#include <tuple>

#include "svm/kernel_space.hpp"
#include "svm/monitor.hpp"

namespace fitlet::svm {

/// What one problem may use: threads, and memory that passes from problem to problem because
/// fresh pages cost more than the kernel values that fill them.
class Workspace {
 public:
  Workspace(Monitor& fit_monitor, std::size_t thread_count, double bytes)
      : monitor(fit_monitor), threads(thread_count), cache_bytes(bytes) {}

  /// Room for `count` values, not initialised. Earlier room is no longer valid.
  template <class T>
  T* room(std::size_t count) {
    return static_cast<T*>(reserve(count * sizeof(T)));
  }

  template <class T>
  KernelPoints<T>& points() {
    return std::get<KernelPoints<T>>(points_);
  }

  /// The threads worth using for `work` multiply-adds.
  [[nodiscard]] std::size_t threads_for(double work) const;

  Monitor& monitor;
  std::size_t threads;
  double cache_bytes;

 private:
  struct Free {
    void operator()(void* memory) const { std::free(memory); }
  };

  void* reserve(std::size_t bytes);

  std::unique_ptr<void, Free> memory_;
  std::size_t reserved_ = 0;
  std::tuple<KernelPoints<float>, KernelPoints<double>> points_;
};

}  // namespace fitlet::svm
