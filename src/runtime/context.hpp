#pragma once

#include <algorithm>
#include <cstddef>

#include "runtime/cancel.hpp"

namespace fitlet::runtime {

/// What a computation may use: how many threads, and for how long.
///
/// A public call makes one from its `n_jobs` and passes it down, split into smaller teams as the
/// work requires. It refers to the CancelScope in which it was made, so it belongs to that call and
/// is never stored in a model.
class Context {
 public:
  /// The largest cache that a core has to itself. It may size only blocks that leave the order of
  /// sums alone, so that a model's last bits do not depend on it.
  [[nodiscard]] static std::size_t core_cache_bytes();

  /// One thread.
  Context() = default;

  /// The threads that `n_jobs` allows here and now: 0 means all that the process may use, and -k
  /// all but k - 1, as in scikit-learn. A member of a team gets its ThreadAllowance.
  explicit Context(int n_jobs);

  [[nodiscard]] std::size_t threads() const { return threads_; }

  /// The team that is worth starting for this much work.
  [[nodiscard]] Context for_work(double multiply_adds) const;
  /// A team of at most `count` threads, and at least one.
  [[nodiscard]] Context at_most(std::size_t count) const {
    return split_into(std::max<std::size_t>(1, std::min(count, threads_)));
  }
  [[nodiscard]] Context alone() const { return split_into(1); }
  /// A team for work whose split is already settled. If there are fewer threads than `members`,
  /// some run several members in turn.
  [[nodiscard]] Context split_into(std::size_t members) const {
    Context team = *this;
    team.threads_ = members;
    return team;
  }

  /// Throws Cancelled, or what the scope's callback threw, if the call is to stop. It takes
  /// nanoseconds, on any thread. A long loop calls it at least every 0.1 s.
  void poll() const {
    if (scope_ != nullptr) scope_->poll();
  }
  [[nodiscard]] const CancelScope* scope() const { return scope_; }

 private:
  std::size_t threads_ = 1;
  const CancelScope* scope_ = current_scope();
};

}  // namespace fitlet::runtime
