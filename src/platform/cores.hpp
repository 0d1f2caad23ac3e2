#pragma once

#include <sched.h>

#include <cstddef>

namespace fitlet::platform {

/// The cores that the calling thread's helpers may run on.
struct Cores {
  cpu_set_t set{};
  /// Those in the set, or fewer if the cgroup grants less time.
  std::size_t count = 1;
};

/// Follows a change of affinity within a few milliseconds, and takes nanoseconds in between.
[[nodiscard]] const Cores& usable_cores();

}  // namespace fitlet::platform
