#include "platform/cores.hpp"

#include <omp.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <vector>

#include "platform/cgroup.hpp"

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
  thread_local timespec found_at{};
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  if (now.tv_nsec != found_at.tv_nsec || now.tv_sec != found_at.tv_sec) {
    cores = find_cores();
    found_at = now;
  }
  return cores;
}

}  // namespace fitlet::platform
