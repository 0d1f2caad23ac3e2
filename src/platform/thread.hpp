#pragma once

#include <chrono>

// What the pool of threads asks of the system.
namespace fitlet::platform {

/// A steady clock that ticks every few milliseconds, and takes only nanoseconds to read.
[[nodiscard]] std::chrono::nanoseconds coarse_time();

/// How long the calling thread has run on a core.
[[nodiscard]] std::chrono::nanoseconds time_on_core();

/// How often the calling thread has been taken off its core for another.
[[nodiscard]] long times_preempted();

/// Keeps signals that are meant for the whole program away from the calling thread.
void block_program_signals();

/// Has `handler` called in the child of every later fork().
void call_in_forked_child(void (*handler)()) noexcept;

}  // namespace fitlet::platform
