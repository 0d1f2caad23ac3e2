#pragma once

#include <sched.h>

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>

#include "runtime/aligned.hpp"
#include "runtime/threads.hpp"

namespace fitlet::runtime {

/// The members first, first + step, ... of a team.
struct Share {
  TeamFunction function = nullptr;
  const void* context = nullptr;
  std::size_t first = 0;
  std::size_t step = 1;
  std::size_t members = 0;
};

/// The exception of the lowest member that has thrown one.
struct Failure {
  std::size_t member = 0;
  std::exception_ptr error;

  void merge(Failure& other);
};

/// Runs a share on the calling thread.
void run_share(const Share& share, Failure& failure);
/// Whether the calling thread is in run_share().
[[nodiscard]] bool inside_team();

/// A thread that helps one owner.
///
/// The owner never waits for it to start: a share that it has not begun is taken back. A worker
/// that finds itself competing for its core stays away for a while, so that it is not put off the
/// core in the middle of a short share, with the owner waiting. Both keep a busy machine at about
/// the speed of one thread, where OpenMP's barriers would cost a time slice a team.
class Worker {
 public:
  /// Throws std::system_error if there is no thread to be had.
  explicit Worker(const cpu_set_t& cores);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  void offer(const Share& share);
  /// Runs the offered share here unless the worker has begun it.
  void take_back(Failure& failure);
  /// Waits for the worker to finish what it has begun.
  void join(Failure& failure);

 private:
  enum class State : std::uint8_t { idle, offered, running, failed, closed };

  void serve();
  void set_and_wake(State state, const std::atomic<bool>& asleep);

  // One cache line goes to and fro for each share.
  alignas(line_bytes) std::atomic<State> state_ = State::idle;
  std::atomic<bool> worker_asleep_ = false;
  std::atomic<bool> owner_asleep_ = false;
  Share share_;

  alignas(line_bytes) Failure failure_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::thread thread_;
};

}  // namespace fitlet::runtime
