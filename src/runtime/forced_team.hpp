#pragma once

#include <cstddef>
#include <functional>

namespace fitlet::runtime {

/// Runs teams in place of the pool's threads.
class Scheduler {
 public:
  Scheduler() = default;
  Scheduler(const Scheduler&) = delete;
  Scheduler& operator=(const Scheduler&) = delete;
  virtual ~Scheduler() = default;

  /// Calls task(index, member) for each index below `count`, with a member below `members`. If the
  /// two are equal, each member must get the index of its own number.
  virtual void run(std::size_t count, std::size_t members,
                   const std::function<void(std::size_t, std::size_t)>& task) = 0;
};

/// While it lasts, the whole process works as on a machine with this many cores. It is for tests
/// and benchmarks, and is made and ended while no call is under way.
class ForcedTeam {
 public:
  struct Options {
    std::size_t cores = 1;
    /// Splits even the smallest work among all of them.
    bool whatever_the_work = false;
    Scheduler* scheduler = nullptr;
  };

  explicit ForcedTeam(const Options& options);
  ForcedTeam(const ForcedTeam&) = delete;
  ForcedTeam& operator=(const ForcedTeam&) = delete;
  ~ForcedTeam();
};

}  // namespace fitlet::runtime
