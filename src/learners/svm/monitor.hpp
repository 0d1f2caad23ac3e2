#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <thread>

#include "fitlet/svm.hpp"

namespace fitlet::svm {

/// Gathers progress from every thread of a fit, reports it on the thread that made the monitor,
/// and spreads a cancellation.
class Monitor {
 public:
  Monitor(const std::function<bool(const SvmProgress&)>& callback, std::size_t problems)
      : callback_(callback), problems_(problems) {}

  /// Throws Cancelled, or what the callback threw. Every thread calls it every few milliseconds.
  void poll();

  void add_iterations(std::int64_t count) { iterations_ += count; }
  void set_violation(double violation) { violation_ = violation; }
  void finish_problem() { ++problems_done_; }

  /// Like runtime::parallel_for, but goes on polling while the last tasks end on other threads.
  void run_tasks(std::size_t count, std::size_t threads,
                 const std::function<void(std::size_t index, std::size_t member)>& task);

 private:
  const std::function<bool(const SvmProgress&)>& callback_;
  std::size_t problems_;
  std::thread::id owner_ = std::this_thread::get_id();
  std::chrono::steady_clock::time_point next_report_;
  std::atomic<bool> cancelled_ = false;
  std::atomic<std::int64_t> iterations_ = 0;
  std::atomic<std::size_t> problems_done_ = 0;
  std::atomic<double> violation_ = 0.0;
};

}  // namespace fitlet::svm
