#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <stdexcept>
#include <thread>

namespace fitlet {

/// Thrown by a call that was asked to stop. The call has changed nothing.
class Cancelled : public std::runtime_error {
 public:
  Cancelled() : std::runtime_error("the call was cancelled") {}
};

/// Lets the long calls that this thread makes be stopped, for as long as the scope lasts.
///
///     const CancelScope scope([&] { return !stop_button.pressed(); });
///     model.fit(x, y);  // May throw Cancelled.
///
/// A call asks `keep_going` about once a `period`, always on the thread that made the scope. It
/// throws Cancelled if the answer is false, and passes on what `keep_going` throws. A call that
/// takes less than a period may never ask. Scopes nest as local variables do, and any of them can
/// stop a call.
class CancelScope {
 public:
  explicit CancelScope(std::function<bool()> keep_going,
                       std::chrono::milliseconds period = std::chrono::milliseconds(100));
  CancelScope(const CancelScope&) = delete;
  CancelScope& operator=(const CancelScope&) = delete;
  ~CancelScope();

  /// Stops the calls in this scope as an answer of false would. Any thread may call it.
  void cancel() const noexcept { cancelled_ = true; }

  /// Throws if this scope or one around it has been cancelled. Any thread may call it; on the
  /// scope's own thread it first asks `keep_going`, if that is due.
  void poll() const;

 private:
  std::function<bool()> keep_going_;
  std::chrono::nanoseconds period_;
  const CancelScope* outer_;
  std::thread::id owner_ = std::this_thread::get_id();
  /// Zero until the first poll, so that a scope around a short call reads no clock.
  mutable std::chrono::nanoseconds next_question_{};
  mutable std::atomic<bool> cancelled_ = false;
};

}  // namespace fitlet
