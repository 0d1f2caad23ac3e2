#pragma once

#include <cstddef>

#include "runtime/context.hpp"

namespace fitlet::runtime {

using TeamFunction = void (*)(const void* body, std::size_t member);
using IndexFunction = void (*)(const void* body, std::size_t index, std::size_t member);
void run_team(const Context& team, TeamFunction function, const void* body);
void parallel_for(std::size_t count, const Context& team, IndexFunction function, const void* body);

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
  parallel_for(
      count, team,
      [](const void* erased, std::size_t index, std::size_t member) {
        (*static_cast<const Body*>(erased))(index, member);
      },
      &body);
}

/// While it lasts, the calling thread's teams and contexts have at most this many threads. A member
/// of a team otherwise has only its own.
class ThreadAllowance {
 public:
  explicit ThreadAllowance(std::size_t threads);
  ThreadAllowance(const ThreadAllowance&) = delete;
  ThreadAllowance& operator=(const ThreadAllowance&) = delete;
  ~ThreadAllowance();

 private:
  std::size_t before_;
};

/// As parallel_for, for problems that can each use a team of their own: it calls
/// body(index, member, own). Threads beyond one a problem are shared out, with any extra going to
/// the first problems, which should be the largest.
template <class Body>
void for_each_problem(std::size_t count, const Context& team, const Body& body) {
  parallel_for(count, team, [&](std::size_t index, std::size_t member) {
    const std::size_t extra = index < team.threads() % count ? 1 : 0;
    const Context own = team.at_most(team.threads() / count + extra);
    if (own.threads() == 1) return body(index, member, own);
    const ThreadAllowance allowance(own.threads());
    body(index, member, own);
  });
}

}  // namespace fitlet::runtime
