#include "runtime/worker.hpp"

#include <algorithm>
#include <chrono>
#include <utility>

#include "platform/thread.hpp"

namespace fitlet::runtime {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Duration = std::chrono::nanoseconds;

/// How long a waiting thread spins before it sleeps. With less, a worker falls asleep between the
/// teams of one call, and each pays for waking it; with more, it burns a core after the call.
constexpr Duration longest_spin = 500us;

/// After this, a spinning thread offers its core to others, since the thread that it waits for may
/// need that very core. Sooner, and the system call would delay the shortest teams.
constexpr Duration spin_without_yielding = 20us;

/// Spins between readings of the clock. With fewer, a thread is often reading the clock when its
/// work comes; with more, it overshoots the two times above.
constexpr int spins_per_reading = 64;

/// How often an owner that waits for a worker polls for cancellation. It is well below the period
/// of a CancelScope, and far above the cost of waking up.
constexpr Duration polling_period = 20ms;

/// Tells the processor that this is a spin loop, so that it favours the core's other thread.
void relax() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Returns whether done() came true within longest_spin.
template <class Done>
bool spin_until(const Done& done) {
  Clock::time_point start;
  for (int round = 0;; ++round) {
    for (int spin = 0; spin < spins_per_reading; ++spin) {
      if (done()) return true;
      relax();
    }
    const Clock::time_point now = Clock::now();
    if (round == 0) start = now;
    if (now - start > longest_spin) return false;
    if (now - start > spin_without_yielding) std::this_thread::yield();
  }
}

/// Finds out whether a worker competes for its core, by comparing the time that it has been awake
/// with the time that it has run.
class Contention {
 public:
  void count_assignment() { ++assignments_; }
  void count_sleep(Duration asleep) { window_start_ += asleep; }

  /// How long the worker should stay away; the time doubles while the competition lasts.
  Duration rest_due() {
    const Clock::time_point now = Clock::now();
    const Duration awake = now - window_start_;
    if (awake < shortest_window) return {};
    const Duration used = platform::time_on_core() - core_start_;
    const bool long_assignments = assignments_ > 0 && used / assignments_ > long_assignment;
    // Time also goes to a virtual machine's host, but resting would win none of that back.
    const long preemptions = platform::times_preempted();
    const bool preempted = std::exchange(preemptions_, preemptions) != preemptions;
    const bool contended = preempted && awake - used > awake * tolerated_loss && !long_assignments;
    if (contended) {
      rest_ = calm_ > calm_to_forget ? shortest_rest : std::min(2 * rest_, longest_rest);
      calm_ = {};
    } else {
      calm_ += awake;
    }
    window_start_ = now;
    core_start_ += used;
    assignments_ = 0;
    return contended ? rest_ : Duration{};
  }

 private:
  /// The time over which a worker judges. In less, the two system calls show; in more, it loses
  /// several time slices before it notices.
  static constexpr Duration shortest_window = 2ms;
  /// The part of a window that may go to others. With less, a passing interrupt sends the worker
  /// away; at a half, a busy process that shares the core would go unnoticed.
  static constexpr double tolerated_loss = 0.25;
  /// About a time slice. Beside longer assignments a lost slice is small, and half a core is worth
  /// having; beside shorter ones, the owner would mostly wait.
  static constexpr Duration long_assignment = 4ms;
  /// Each return to a busy core costs the team a time slice, so the rest must grow to many slices.
  /// A longer one leaves a core idle for that long after it has fallen free.
  static constexpr Duration shortest_rest = 1ms;
  static constexpr Duration longest_rest = 128ms;
  /// After this long without competition, the rests start short again. It is several time slices,
  /// so that a worker's own turn on a shared core does not count as calm.
  static constexpr Duration calm_to_forget = 20ms;

  long preemptions_ = 0;
  Clock::time_point window_start_ = Clock::now();
  Duration core_start_ = platform::time_on_core();
  int assignments_ = 0;
  Duration calm_{};
  Duration rest_ = shortest_rest;
};

}  // namespace

void Failure::note(std::size_t rank, std::exception_ptr error) {
  if (!error || (error_ && rank >= rank_)) return;
  rank_ = rank;
  error_ = std::move(error);
}

void Assignment::run(Failure& failure) const {
  const BorrowedScope teams_scope(scope);
  const ThreadAllowance alone(1);
  for (std::size_t member = first; member < members; member += step) {
    failure.attempt(member, [&] { function(body, member); });
  }
}

Worker::Worker(const platform::Cores& cores)
    : thread_([this] {
        platform::block_program_signals();
        serve();
      }) {
  move_to(cores);
}

void Worker::move_to(const platform::Cores& cores) { platform::run_on(thread_, cores); }

void Worker::set_and_wake(State state, const std::atomic<bool>& asleep) {
  // A sleeper sets its flag before it looks at the state, so one side always sees the other.
  state_ = state;
  if (!asleep) return;
  {
    const std::lock_guard lock(mutex_);
  }
  changed_.notify_all();
}

void Worker::offer(const Assignment& assignment) {
  assignment_ = assignment;
  set_and_wake(State::offered, worker_asleep_);
}

void Worker::take_back(Failure& failure) {
  State offered = State::offered;
  if (state_ == offered && state_.compare_exchange_strong(offered, State::idle))
    assignment_.run(failure);
}

void Worker::join(Failure& failure) {
  const auto done = [this] { return state_ != State::running; };
  if (!spin_until(done)) {
    std::unique_lock lock(mutex_);
    owner_asleep_ = true;
    while (!changed_.wait_for(lock, polling_period, done)) {
      // Only the owner can ask the scope's callback, and so tell the worker to stop.
      lock.unlock();
      if (assignment_.scope != nullptr) failure.attempt(0, [&] { assignment_.scope->poll(); });
      lock.lock();
    }
    owner_asleep_ = false;
  }
  if (state_ == State::failed) failure.merge(failure_);
}

void Worker::serve() {
  const auto wanted = [this] { return state_ == State::offered; };
  Contention contention;
  while (true) {
    if (const Duration rest = contention.rest_due(); rest > Duration{} || !spin_until(wanted)) {
      const Clock::time_point start = Clock::now();
      std::this_thread::sleep_for(rest);
      std::unique_lock lock(mutex_);
      worker_asleep_ = true;
      changed_.wait(lock, wanted);
      worker_asleep_ = false;
      contention.count_sleep(Clock::now() - start);
    }
    if (State offered = State::offered; state_.compare_exchange_strong(offered, State::running)) {
      assignment_.run(failure_);
      set_and_wake(failure_.error() ? State::failed : State::idle, owner_asleep_);
      contention.count_assignment();
    }
  }
}

}  // namespace fitlet::runtime
