#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>

#include "fitlet/svm.hpp"
#include "runtime/context.hpp"

namespace fitlet::svm {

/// Gathers progress from every thread of a fit, and reports it on the thread that made the monitor.
/// It is a CancelScope, which the callback cancels by returning false.
class Monitor {
 public:
  Monitor(const std::function<bool(const SvmProgress&)>& callback, std::size_t problems);

  /// Throws Cancelled, or what the callback threw. Every thread calls it every few milliseconds.
  void poll() const { scope_.poll(); }

  void add_iterations(std::int64_t count) { iterations_ += count; }
  void set_violation(double violation) { violation_ = violation; }
  void finish_problem() { ++problems_done_; }

  /// Like runtime::for_each_problem, but a task that throws also cancels those that are under way.
  using Task = std::function<void(std::size_t index, std::size_t member, const runtime::Context&)>;
  void run_tasks(std::size_t count, const runtime::Context& team, const Task& task) const;

 private:
  [[nodiscard]] bool report() const;

  const std::function<bool(const SvmProgress&)>& callback_;
  std::size_t problems_;
  std::atomic<std::int64_t> iterations_ = 0;
  std::atomic<std::size_t> problems_done_ = 0;
  std::atomic<double> violation_ = 0.0;
  CancelScope scope_;
};

}  // namespace fitlet::svm
