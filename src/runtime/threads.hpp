#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>

namespace fitlet::runtime {

/// How many threads `n_jobs` allows here and now: 0 means all that the process may use, and -k
/// all but k - 1, as in scikit-learn. It is 1 inside a team.
[[nodiscard]] std::size_t available_threads(int n_jobs);

/// The threads worth starting for `work` multiply-adds, at most available_threads(n_jobs).
[[nodiscard]] std::size_t threads_for(double work, int n_jobs);

using TeamFunction = void (*)(const void* context, std::size_t member);
void run_team(std::size_t members, TeamFunction function, const void* context);

/// Calls body(member) once for each member below `members`, on a thread each if that many can be
/// had; so members must not wait for each other. Member 0 runs on the calling thread. The
/// exception of the lowest member that throws is rethrown.
template <class Body>
void run_team(std::size_t members, const Body& body) {
  if (members == 1) return body(std::size_t{0});
  run_team(
      members,
      [](const void* context, std::size_t member) { (*static_cast<const Body*>(context))(member); },
      &body);
}

/// Splits the indices below `count` into a run for each member, and calls body(first, end, member).
template <class Body>
void for_each_share(std::size_t count, std::size_t members, const Body& body) {
  run_team(members, [&](std::size_t member) {
    body(count * member / members, count * (member + 1) / members, member);
  });
}

/// Calls body(index, member) for each index below `count`, handing indices out as members fall
/// free. `member` picks scratch space; results must not depend on it.
template <class Body>
void parallel_for(std::size_t count, std::size_t threads, const Body& body) {
  std::atomic<std::size_t> next = 0;
  run_team(std::max<std::size_t>(1, std::min(threads, count)), [&](std::size_t member) {
    try {
      for (std::size_t index = next++; index < count; index = next++) body(index, member);
    } catch (...) {
      next = count;
      throw;
    }
  });
}

}  // namespace fitlet::runtime
