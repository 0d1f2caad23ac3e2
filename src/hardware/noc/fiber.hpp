#pragma once

#include <functional>
#include <memory>

namespace fitlet::noc {

/// A function with a stack of its own, which can stop part-way and go on later. It lets a
/// simulated core run ordinary code and wait in the middle of a load.
///
/// An unfinished fiber is not unwound, so its function must own nothing that needs a destructor.
class Fiber {
 public:
  explicit Fiber(std::function<void()> body);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  ~Fiber();

  /// Runs the body until it suspends or ends, and rethrows what it throws.
  void resume();
  /// From within the body: goes back to the caller of resume().
  void suspend();
  [[nodiscard]] bool is_finished() const { return finished_; }

 private:
  struct Context;
  static void enter();

  std::unique_ptr<Context> context_;
  bool finished_ = false;
};

}  // namespace fitlet::noc
