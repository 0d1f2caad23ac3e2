#include "learners/svm/monitor.hpp"

#include <algorithm>
#include <condition_variable>
#include <exception>
#include <mutex>

#include "runtime/threads.hpp"

namespace fitlet::svm {

using namespace std::chrono_literals;

void Monitor::poll() {
  if (cancelled_) throw Cancelled();
  if (!callback_ || std::this_thread::get_id() != owner_) return;
  const auto now = std::chrono::steady_clock::now();
  if (now < next_report_) return;
  next_report_ = now + 50ms;
  try {
    if (!callback_({iterations_, problems_done_, problems_, violation_})) throw Cancelled();
  } catch (...) {
    cancelled_ = true;
    throw;
  }
}

void Monitor::run_tasks(std::size_t count, std::size_t threads,
                        const std::function<void(std::size_t, std::size_t)>& task) {
  poll();
  std::mutex mutex;
  std::condition_variable ended;
  std::size_t next = 0;
  std::size_t running = 0;
  std::exception_ptr failure;

  // The first failure is the cause; the other tasks are cancelled because of it.
  const auto attempt = [&](std::unique_lock<std::mutex>& lock, const auto& work) {
    lock.unlock();
    try {
      work();
      lock.lock();
    } catch (const Cancelled&) {
      lock.lock();
      cancelled_ = true;
    } catch (...) {
      lock.lock();
      if (!failure) failure = std::current_exception();
      cancelled_ = true;
    }
  };

  runtime::run_team(std::clamp<std::size_t>(count, 1, threads), [&](std::size_t member) {
    std::unique_lock lock(mutex);
    while (next < count && !cancelled_) {
      const std::size_t index = next++;
      ++running;
      attempt(lock, [&] { task(index, member); });
      --running;
    }
    ended.notify_one();
    while (member == 0 && !ended.wait_for(lock, 20ms, [&] { return running == 0; })) {
      attempt(lock, [&] { poll(); });
    }
  });
  if (failure) std::rethrow_exception(failure);
  if (cancelled_) throw Cancelled();
}

}  // namespace fitlet::svm
