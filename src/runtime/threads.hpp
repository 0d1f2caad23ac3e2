#pragma once

#include <atomic>
#include <cstddef>

#include "runtime/context.hpp"

namespace fitlet::runtime {

using TeamFunction = void (*)(const void* body, std::size_t member);
void run_team(const Context& team, TeamFunction function, const void* body);

/// Calls body(member) once for each member below team.threads(), on a thread each if that many can
/// be had; so members must not wait for each other. Member 0 runs on the calling thread, which
/// polls while it waits for the others.
///
/// The exception of the lowest member that throws is rethrown. Cancelled ranks last, since another
/// exception may be its cause.
template <class Body>
void run_team(const Context& team, const Body& body) {
  if (team.threads() == 1) return body(std::size_t{0});
  run_team(
      team,
      [](const void* erased, std::size_t member) { (*static_cast<const Body*>(erased))(member); },
      &body);
}

/// Splits the indices below `count` into a run for each member, and calls body(first, end, member).
/// A long body must poll.
template <class Body>
void for_each_share(std::size_t count, const Context& team, const Body& body) {
  const std::size_t members = team.threads();
  run_team(team, [&](std::size_t member) {
    body(count * member / members, count * (member + 1) / members, member);
  });
}

/// Calls body(index, member) for each index below `count`, handing indices out as members fall
/// free, and polls before each. `member` picks scratch space; results must not depend on it.
template <class Body>
void parallel_for(std::size_t count, const Context& team, const Body& body) {
  std::atomic<std::size_t> next = 0;
  run_team(team.at_most(count), [&](std::size_t member) {
    try {
      for (std::size_t index = next++; index < count; index = next++) {
        team.poll();
        body(index, member);
      }
    } catch (...) {
      next = count;
      throw;
    }
  });
}

}  // namespace fitlet::runtime
