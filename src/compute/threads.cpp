#include "compute/threads.hpp"

#include <omp.h>
#include <pthread.h>

#include <exception>

namespace fitlet::compute {
namespace {

// libgomp's workers do not survive fork(), and a child that starts a team waits for them for ever.
bool in_forked_child = false;
[[maybe_unused]] const int fork_handler =
    pthread_atfork(nullptr, nullptr, [] { in_forked_child = true; });

// Waking a sleeping worker takes about as long as this many multiply-adds.
constexpr double work_per_thread = 1e6;

}  // namespace

std::size_t available_threads(int n_jobs) {
  if (in_forked_child || omp_in_parallel() != 0) return 1;
  const int allowed = omp_get_max_threads();
  if (n_jobs == 0) return static_cast<std::size_t>(allowed);
  if (n_jobs < 0) return static_cast<std::size_t>(std::max(1, allowed + 1 + n_jobs));
  return static_cast<std::size_t>(std::min(n_jobs, allowed));
}

std::size_t threads_for(double work, int n_jobs) {
  const auto most = static_cast<double>(available_threads(n_jobs));
  return static_cast<std::size_t>(std::clamp(work / work_per_thread, 1.0, most));
}

void run_team(std::size_t members, TeamFunction function, const void* context) {
  std::exception_ptr failure;
  std::size_t failed_member = members;
  const auto threads = static_cast<int>(std::clamp<std::size_t>(members, 1, available_threads(0)));
#pragma omp parallel for schedule(static, 1) num_threads(threads)
  for (std::size_t member = 0; member < members; ++member) {
    try {
      function(context, member);
    } catch (...) {
#pragma omp critical(fitlet_team_failure)
      if (member < failed_member) {
        failed_member = member;
        failure = std::current_exception();
      }
    }
  }
  if (failure) std::rethrow_exception(failure);
}

}  // namespace fitlet::compute
