#include "runtime/threads.hpp"

#include <algorithm>
#include <memory>
#include <span>
#include <system_error>
#include <tuple>
#include <vector>

#include "platform/cores.hpp"
#include "platform/thread.hpp"
#include "runtime/worker.hpp"

namespace fitlet::runtime {
namespace {

struct Pool {
  platform::Cores cores;
  std::vector<std::unique_ptr<Worker>> workers;
  bool exhausted = false;
};

// Each thread that starts teams has its own workers, so teams never queue behind each other.
thread_local std::unique_ptr<Pool> own_pool;

// Workers do not survive fork(). The child must not wait for them, and starts new ones.
void abandon_pool() noexcept { std::ignore = own_pool.release(); }
[[maybe_unused]] const bool handles_forks = (platform::call_in_forked_child(abandon_pool), true);

/// Up to `count` workers.
std::span<const std::unique_ptr<Worker>> hire(std::size_t count) {
  if (count == 0) return {};
  const platform::Cores& cores = platform::usable_cores();
  if (!own_pool || own_pool->cores != cores) {
    own_pool = std::make_unique<Pool>();
    own_pool->cores = cores;
  }
  Pool& pool = *own_pool;
  try {
    while (pool.workers.size() < count && !pool.exhausted) {
      pool.workers.push_back(std::make_unique<Worker>(cores));
    }
  } catch (const std::system_error&) {
    pool.exhausted = true;  // A limit on threads or memory only slows the work.
  }
  return std::span(pool.workers).first(std::min(count, pool.workers.size()));
}

std::size_t allowed_threads() {
  if (inside_team()) return 1;
  return std::min(platform::openmp_thread_limit(), platform::usable_cores().count);
}

}  // namespace

Context::Context(int n_jobs) {
  if (n_jobs == 1) return;
  const auto allowed = static_cast<int>(allowed_threads());
  const int wanted = n_jobs == 0 ? allowed : n_jobs < 0 ? allowed + 1 + n_jobs : n_jobs;
  threads_ = static_cast<std::size_t>(std::clamp(wanted, 1, allowed));
}

void run_team(const Context& team, TeamFunction function, const void* body) {
  const auto workers = hire(std::clamp<std::size_t>(team.threads(), 1, allowed_threads()) - 1);
  const Assignment own{function, body, team.scope(), 0, workers.size() + 1, team.threads()};
  Assignment offered = own;
  for (const auto& worker : workers) {
    ++offered.first;
    worker->offer(offered);
  }
  Failure failure;
  own.run(failure);
  for (const auto& worker : workers) worker->take_back(failure);
  for (const auto& worker : workers) worker->join(failure);
  if (failure.error()) std::rethrow_exception(failure.error());
}

}  // namespace fitlet::runtime
