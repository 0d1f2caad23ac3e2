#pragma once

#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>

#include "platform/cores.hpp"
#include "runtime/aligned.hpp"
#include "runtime/threads.hpp"

namespace fitlet::runtime {

/// The exception that a team will rethrow, of those that its members have thrown so far.
class Failure {
 public:
  /// Calls step(), and notes what it throws as the member's.
  template <class Step>
  void attempt(std::size_t member, const Step& step) {
    try {
      step();
    } catch (const Cancelled&) {
      note(SIZE_MAX, std::current_exception());
    } catch (...) {
      note(member, std::current_exception());
    }
  }

  /// Takes over the other's exception.
  void merge(Failure& other) { note(other.rank_, std::exchange(other.error_, nullptr)); }
  [[nodiscard]] const std::exception_ptr& error() const { return error_; }

 private:
  void note(std::size_t rank, std::exception_ptr error);

  std::size_t rank_ = 0;
  std::exception_ptr error_;
};

/// One thread's part of a team: the members first, first + step, ...
struct Assignment {
  TeamFunction function = nullptr;
  const void* body = nullptr;
  const CancelScope* scope = nullptr;
  std::size_t first = 0;
  std::size_t step = 1;
  std::size_t members = 0;

  /// Runs them on the calling thread.
  void run(Failure& failure) const;
};

/// A thread that helps one owner at a time.
///
/// The owner never waits for it to start: an assignment that it has not begun is taken back. A
/// worker that finds itself competing for its core stays away for a while, so that it is not put
/// off the core in the middle of a short assignment, with the owner waiting. Both keep a busy
/// machine at about the speed of one thread, where OpenMP's barriers would cost a time slice a
/// team.
class Worker {
 public:
  /// It must last as long as the process. Throws std::system_error if there is no thread to be had.
  explicit Worker(const platform::Cores& cores);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;

  void move_to(const platform::Cores& cores);
  void offer(const Assignment& assignment);
  /// Runs the offered assignment here unless the worker has begun it.
  void take_back(Failure& failure);
  /// Waits for the worker to finish what it has begun, and polls meanwhile.
  void join(Failure& failure);

 private:
  enum class State : std::uint8_t { idle, offered, running, failed };

  [[noreturn]] void serve();
  void set_and_wake(State state, const std::atomic<bool>& asleep);

  // One cache line goes to and fro for each assignment.
  alignas(line_bytes) std::atomic<State> state_ = State::idle;
  std::atomic<bool> worker_asleep_ = false;
  std::atomic<bool> owner_asleep_ = false;
  Assignment assignment_;

  alignas(line_bytes) Failure failure_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::thread thread_;
};

}  // namespace fitlet::runtime
