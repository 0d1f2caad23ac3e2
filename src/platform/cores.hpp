#pragma once

#include <sched.h>

#include <cstddef>
#include <thread>

namespace fitlet::platform {

/// The cores that the calling thread's workers may run on.
struct Cores {
  static constexpr std::size_t most = CPU_SETSIZE;

  cpu_set_t set{};
  /// Those in the set, or fewer if the cgroup grants less time.
  std::size_t count = 1;

  bool operator==(const Cores& other) const { return CPU_EQUAL(&set, &other.set); }
};

/// Follows a change of affinity within a few milliseconds, and takes nanoseconds in between.
[[nodiscard]] const Cores& usable_cores();

void run_on(std::thread& thread, const Cores& cores);

/// The size of the second-level cache.
[[nodiscard]] std::size_t core_cache_bytes();

/// OpenMP's thread count, which OMP_NUM_THREADS, threadpoolctl and joblib set. It is 1 within a
/// parallel region of the caller's.
[[nodiscard]] std::size_t openmp_thread_limit();

}  // namespace fitlet::platform
