#pragma once

#include <functional>
#include <memory>

namespace fitlet::noc {

/// A function with a stack of its own, which can stop part-way and go on later. It lets a
/// simulated core run ordinary code and wait in the middle of a load.
class Fiber {
 public:
  explicit Fiber(std::function<void()> body);
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  /// Unwinds the body if it has not ended.
  ~Fiber();

  /// Runs the body until it suspends or ends, and rethrows what it throws.
  void resume();
  /// From within the body: goes back to the caller of resume().
  void suspend();
  [[nodiscard]] bool is_finished() const { return finished_; }

 private:
  struct Stacks;

  std::unique_ptr<Stacks> stacks_;
  bool finished_ = false;
};

}  // namespace fitlet::noc
