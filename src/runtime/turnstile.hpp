#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

#include "runtime/aligned.hpp"

namespace fitlet::runtime {

/// Lets threads through one at a time, in the order of their tickets. Tickets count from 0, and
/// must be drawn by threads that are running, each of which then passes.
class alignas(line_bytes) Turnstile {
 public:
  /// Calls step(), which must not throw, in the ticket's turn. Returns false if the wait was as
  /// long as when a thread ahead has lost its core.
  template <class Step>
  bool pass(std::uint32_t ticket, const Step& step) {
    const bool prompt = turn_ == ticket || wait_for(ticket);
    step();
    turn_ = ticket + 1;
    turn_.notify_all();
    return prompt;
  }

 private:
  [[nodiscard]] bool wait_for(std::uint32_t ticket) const {
    using namespace std::chrono_literals;
    using Clock = std::chrono::steady_clock;
    const Clock::time_point start = Clock::now();
    for (std::uint32_t turn = turn_; turn != ticket; turn = turn_) {
      // Yielding would hand a whole time slice to any busy process.
      if (Clock::now() - start > 500us) turn_.wait(turn);
    }
    return Clock::now() - start < 2ms;
  }

  std::atomic<std::uint32_t> turn_ = 0;
};

}  // namespace fitlet::runtime
