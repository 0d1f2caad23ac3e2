#pragma once

#include <cstddef>
#include <tuple>

#include "learners/svm/kernel_space.hpp"
#include "learners/svm/monitor.hpp"
#include "learners/svm/room.hpp"
#include "runtime/threads.hpp"

namespace fitlet::svm {

/// What one problem may use: threads, and memory that passes from problem to problem.
struct Workspace {
  Monitor& monitor;
  std::size_t threads;
  double cache_bytes;
  Room cache{};
  std::tuple<KernelPoints<float>, KernelPoints<double>> packed{};

  template <class T>
  KernelPoints<T>& points() {
    return std::get<KernelPoints<T>>(packed);
  }

  [[nodiscard]] int n_jobs() const { return static_cast<int>(threads); }

  /// The threads worth using for `work` multiply-adds.
  [[nodiscard]] std::size_t threads_for(double work) const {
    return threads == 1 ? 1 : runtime::threads_for(work, n_jobs());
  }
};

}  // namespace fitlet::svm
