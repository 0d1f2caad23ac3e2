#include "runtime/threads.hpp"

#include <algorithm>
#include <atomic>
#include <optional>
#include <utility>

#include "platform/cores.hpp"
#include "runtime/forced_team.hpp"
#include "runtime/pool.hpp"

namespace fitlet::runtime {
namespace {

/// Waking a sleeping worker takes about as long as this many multiply-adds. With less, threads slow
/// small calls down; with more, calls of middling size leave cores idle.
constexpr double work_per_thread = 1e6;

std::optional<ForcedTeam::Options> forced;

/// 0 outside any team.
thread_local std::size_t own_allowance = 0;

std::size_t core_count() { return forced ? forced->cores : platform::usable_cores().count; }

std::size_t allowed_threads() {
  if (own_allowance != 0) return own_allowance;
  return forced ? forced->cores : std::min(platform::openmp_thread_limit(), core_count());
}

bool is_scheduled() { return forced && forced->scheduler != nullptr; }

}  // namespace

ForcedTeam::ForcedTeam(const Options& options) { forced = options; }
ForcedTeam::~ForcedTeam() { forced.reset(); }

ThreadAllowance::ThreadAllowance(std::size_t threads)
    : before_(std::exchange(own_allowance, threads)) {}
ThreadAllowance::~ThreadAllowance() { own_allowance = before_; }

Context::Context(int n_jobs) {
  if (n_jobs == 1) return;
  const auto allowed = static_cast<int>(allowed_threads());
  const int wanted = n_jobs == 0 ? allowed : n_jobs < 0 ? allowed + 1 + n_jobs : n_jobs;
  threads_ = static_cast<std::size_t>(std::clamp(wanted, 1, allowed));
}

Context Context::for_work(double multiply_adds) const {
  if (forced && forced->whatever_the_work) return *this;
  const double worth = std::min(multiply_adds / work_per_thread, static_cast<double>(threads_));
  return at_most(static_cast<std::size_t>(worth));
}

std::size_t Context::core_cache_bytes() { return platform::core_cache_bytes(); }

void run_team(const Context& team, TeamFunction function, const void* body) {
  if (is_scheduled()) {
    return parallel_for(team.threads(), team,
                        [&](std::size_t member, std::size_t) { function(body, member); });
  }
  const Crew crew(std::clamp<std::size_t>(team.threads(), 1, allowed_threads()) - 1,
                  core_count() - 1);
  const Assignment own{function, body, team.scope(), 0, crew.size() + 1, team.threads()};
  Assignment offered = own;
  crew.for_each([&](Worker& worker) {
    ++offered.first;
    worker.offer(offered);
  });
  Failure failure;
  own.run(failure);
  crew.for_each([&](Worker& worker) { worker.take_back(failure); });
  crew.for_each([&](Worker& worker) { worker.join(failure); });
  if (failure.error()) std::rethrow_exception(failure.error());
}

void parallel_for(std::size_t count, const Context& team, IndexFunction function,
                  const void* body) {
  const Context members = team.at_most(count);
  if (members.threads() == 1) {
    for (std::size_t index = 0; index < count; ++index) {
      team.poll();
      function(body, index, 0);
    }
    return;
  }
  if (is_scheduled()) {
    const ThreadAllowance alone(1);
    return forced->scheduler->run(
        count, members.threads(),
        [&](std::size_t index, std::size_t member) { function(body, index, member); });
  }
  std::atomic<std::size_t> next = 0;
  run_team(members, [&](std::size_t member) {
    try {
      for (std::size_t index = next++; index < count; index = next++) {
        team.poll();
        function(body, index, member);
      }
    } catch (...) {
      next = count;
      throw;
    }
  });
}

}  // namespace fitlet::runtime
