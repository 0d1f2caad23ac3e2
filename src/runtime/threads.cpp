#include "runtime/threads.hpp"

#include <omp.h>
#include <pthread.h>

#include <memory>
#include <span>
#include <system_error>
#include <tuple>
#include <vector>

#include "platform/cores.hpp"
#include "runtime/worker.hpp"

namespace fitlet::runtime {
namespace {

// Waking a sleeping worker takes about as long as this many multiply-adds.
constexpr double work_per_thread = 1e6;

struct Pool {
  cpu_set_t cores{};
  std::vector<std::unique_ptr<Worker>> workers;
  bool exhausted = false;
};

// Each thread that starts teams has its own workers, so teams never queue behind each other.
thread_local std::unique_ptr<Pool> own_pool;

// Workers do not survive fork(). The child must not wait for them, and starts new ones.
void abandon_pool() noexcept { std::ignore = own_pool.release(); }
[[maybe_unused]] const int fork_handler = ::pthread_atfork(nullptr, nullptr, abandon_pool);

/// Up to `count` workers.
std::span<const std::unique_ptr<Worker>> hire(std::size_t count) {
  if (count == 0) return {};
  const cpu_set_t& cores = platform::usable_cores().set;
  if (!own_pool || !CPU_EQUAL(&own_pool->cores, &cores)) {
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

}  // namespace

std::size_t available_threads(int n_jobs) {
  if (inside_team() || omp_in_parallel() != 0) return 1;
  // OpenMP's setting is the one that OMP_NUM_THREADS, threadpoolctl and joblib change.
  const int allowed =
      std::min(omp_get_max_threads(), static_cast<int>(platform::usable_cores().count));
  if (n_jobs == 0) return static_cast<std::size_t>(allowed);
  if (n_jobs < 0) return static_cast<std::size_t>(std::max(1, allowed + 1 + n_jobs));
  return static_cast<std::size_t>(std::min(n_jobs, allowed));
}

std::size_t threads_for(double work, int n_jobs) {
  if (work < 2 * work_per_thread) return 1;
  const auto most = static_cast<double>(available_threads(n_jobs));
  return static_cast<std::size_t>(std::min(work / work_per_thread, most));
}

void run_team(std::size_t members, TeamFunction function, const void* context) {
  const auto workers = hire(std::clamp<std::size_t>(members, 1, available_threads(0)) - 1);
  const Share own{function, context, 0, workers.size() + 1, members};
  Share offered = own;
  for (const auto& worker : workers) {
    ++offered.first;
    worker->offer(offered);
  }
  Failure failure;
  run_share(own, failure);
  for (const auto& worker : workers) worker->take_back(failure);
  for (const auto& worker : workers) worker->join(failure);
  if (failure.error) std::rethrow_exception(failure.error);
}

}  // namespace fitlet::runtime
