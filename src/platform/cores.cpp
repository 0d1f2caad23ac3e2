#include "platform/cores.hpp"

#include <omp.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "platform/cgroup.hpp"
#include "platform/thread.hpp"

namespace fitlet::platform {
namespace {

Cores find_cores() {
  Cores cores;
  // This fails only on a machine with more cores than a set holds.
  if (::sched_getaffinity(0, sizeof(cores.set), &cores.set) != 0) {
    for (std::size_t core = 0; core < CPU_SETSIZE; ++core) CPU_SET(core, &cores.set);
  }
  // With OMP_PROC_BIND, the OpenMP runtime has pinned this thread to the first of its places.
  for (int place = 0; omp_get_proc_bind() != omp_proc_bind_false && place < omp_get_num_places();
       ++place) {
    std::vector<int> ids(static_cast<std::size_t>(omp_get_place_num_procs(place)));
    omp_get_place_proc_ids(place, ids.data());
    for (const int id : ids) CPU_SET(static_cast<std::size_t>(id), &cores.set);
  }
  static const double granted = std::ceil(cgroup_cores());
  cores.count = static_cast<std::size_t>(std::min<double>(CPU_COUNT(&cores.set), granted));
  return cores;
}

}  // namespace

const Cores& usable_cores() {
  thread_local Cores cores;
  thread_local std::chrono::nanoseconds found_at{};
  if (const std::chrono::nanoseconds now = coarse_time(); now != found_at) {
    cores = find_cores();
    found_at = now;
  }
  return cores;
}

void run_on(std::thread& thread, const Cores& cores) {
  ::pthread_setaffinity_np(thread.native_handle(), sizeof(cores.set), &cores.set);
}

std::size_t core_cache_bytes() {
  // Most Arm systems report none. Servers and desktops have had at least this much for years.
  constexpr long usual = 1 << 20;
  static const long reported = ::sysconf(_SC_LEVEL2_CACHE_SIZE);
  return static_cast<std::size_t>(reported > 0 ? reported : usual);
}

std::size_t openmp_thread_limit() {
  return omp_in_parallel() != 0 ? 1 : static_cast<std::size_t>(omp_get_max_threads());
}

}  // namespace fitlet::platform
