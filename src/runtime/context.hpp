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
  /// The data caches of one core, which blocked loops are sized for. They are not detected, because
  /// the size of a block decides the order of its sums, and so the last bits of a model.
  static constexpr std::size_t first_level_cache_bytes = 48 << 10;
  static constexpr std::size_t second_level_cache_bytes = 1 << 20;

  /// One thread.
  Context() = default;

  /// The threads that `n_jobs` allows here and now: 0 means all that the process may use, and -k
  /// all but k - 1, as in scikit-learn. A member of a team gets one.
  explicit Context(int n_jobs);

  [[nodiscard]] std::size_t threads() const { return threads_; }

  /// The team that is worth starting for this much work.
  [[nodiscard]] Context for_work(double multiply_adds) const {
    const double worth = std::min(multiply_adds / work_per_thread, static_cast<double>(threads_));
    return at_most(static_cast<std::size_t>(worth));
  }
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
  /// Waking a sleeping worker takes about as long as this many multiply-adds. With less, threads
  /// slow small calls down; with more, calls of middling size leave cores idle.
  static constexpr double work_per_thread = 1e6;

  std::size_t threads_ = 1;
  const CancelScope* scope_ = current_scope();
};

}  // namespace fitlet::runtime
