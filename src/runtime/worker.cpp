#include "runtime/worker.hpp"

#include <pthread.h>
#include <sys/resource.h>

#include <algorithm>
#include <chrono>
#include <csignal>
#include <ctime>
#include <utility>

namespace fitlet::runtime {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;
using Duration = std::chrono::nanoseconds;

thread_local bool in_share = false;

void relax() {
#if defined(__x86_64__) || defined(__i386__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  asm volatile("yield");
#endif
}

/// Returns whether done() came true in less time than a few sleeps and wake-ups would cost.
template <class Done>
bool spin_until(const Done& done) {
  Clock::time_point start;
  for (int round = 0;; ++round) {
    for (int spin = 0; spin < 64; ++spin) {
      if (done()) return true;
      relax();
    }
    const Clock::time_point now = Clock::now();
    if (round == 0) start = now;
    if (now - start > 500us) return false;
    // The thread that is waited for may need this very core.
    if (now - start > 20us) std::this_thread::yield();
  }
}

/// Compares the time that a thread has been awake with the time that it has had its core.
class Contention {
 public:
  void count_share() { ++shares_; }
  void count_sleep(Duration asleep) { window_start_ += asleep; }

  /// How long the thread should stay away; the time doubles while the competition lasts.
  Duration rest_due() {
    const Clock::time_point now = Clock::now();
    const Duration awake = now - window_start_;
    if (awake < 2ms) return {};
    const Duration used = core_time() - core_start_;
    // Beside shares this long, a lost time slice is small, and half a core is worth having.
    const bool long_shares = shares_ > 0 && used / shares_ > 4ms;
    // Time also goes to a virtual machine's host, but resting would win none of that back.
    const long evictions = times_evicted();
    const bool evicted = std::exchange(evictions_, evictions) != evictions;
    const bool contended = evicted && awake - used > awake / 4 && !long_shares;
    if (contended) {
      rest_ = calm_ > 20ms ? 1ms : std::min<Duration>(2 * rest_, 128ms);
      calm_ = {};
    } else {
      calm_ += awake;
    }
    window_start_ = now;
    core_start_ += used;
    shares_ = 0;
    return contended ? rest_ : Duration{};
  }

 private:
  static Duration core_time() {
    timespec time{};
    ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return std::chrono::seconds(time.tv_sec) + Duration(time.tv_nsec);
  }

  static long times_evicted() {
    rusage usage{};
    ::getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nivcsw;
  }

  long evictions_ = 0;
  Clock::time_point window_start_ = Clock::now();
  Duration core_start_ = core_time();
  int shares_ = 0;
  Duration calm_{};
  Duration rest_ = 1ms;
};

}  // namespace

void Failure::merge(Failure& other) {
  if (other.error && (!error || other.member < member)) *this = other;
  other.error = nullptr;
}

void run_share(const Share& share, Failure& failure) {
  const bool was_in_share = std::exchange(in_share, true);
  for (std::size_t member = share.first; member < share.members; member += share.step) {
    try {
      share.function(share.context, member);
    } catch (...) {
      Failure thrown{member, std::current_exception()};
      failure.merge(thrown);
    }
  }
  in_share = was_in_share;
}

bool inside_team() { return in_share; }

Worker::Worker(const cpu_set_t& cores)
    : thread_([this, cores] {
        // The program's own threads are the ones that expect its signals.
        sigset_t signals;
        ::sigemptyset(&signals);
        for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGALRM, SIGCHLD, SIGUSR1, SIGUSR2}) {
          ::sigaddset(&signals, signal);
        }
        ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
        ::sched_setaffinity(0, sizeof(cores), &cores);
        serve();
      }) {}

Worker::~Worker() {
  set_and_wake(State::closed, true);
  thread_.join();
}

void Worker::set_and_wake(State state, const std::atomic<bool>& asleep) {
  // A sleeper sets its flag before it looks at the state, so one side always sees the other.
  state_ = state;
  if (!asleep) return;
  {
    const std::lock_guard lock(mutex_);
  }
  changed_.notify_all();
}

void Worker::offer(const Share& share) {
  share_ = share;
  set_and_wake(State::offered, worker_asleep_);
}

void Worker::take_back(Failure& failure) {
  State offered = State::offered;
  if (state_ == offered && state_.compare_exchange_strong(offered, State::idle))
    run_share(share_, failure);
}

void Worker::join(Failure& failure) {
  const auto done = [this] { return state_ != State::running; };
  if (!spin_until(done)) {
    std::unique_lock lock(mutex_);
    owner_asleep_ = true;
    changed_.wait(lock, done);
    owner_asleep_ = false;
  }
  if (state_ == State::failed) failure.merge(failure_);
}

void Worker::serve() {
  const auto closed = [this] { return state_ == State::closed; };
  const auto wanted = [this] {
    const State state = state_;
    return state == State::offered || state == State::closed;
  };
  Contention contention;
  while (!closed()) {
    if (const Duration rest = contention.rest_due(); rest > Duration{} || !spin_until(wanted)) {
      const Clock::time_point start = Clock::now();
      std::unique_lock lock(mutex_);
      if (rest > Duration{}) changed_.wait_for(lock, rest, closed);
      worker_asleep_ = true;
      changed_.wait(lock, wanted);
      worker_asleep_ = false;
      contention.count_sleep(Clock::now() - start);
    }
    if (State offered = State::offered; state_.compare_exchange_strong(offered, State::running)) {
      run_share(share_, failure_);
      set_and_wake(failure_.error ? State::failed : State::idle, owner_asleep_);
      contention.count_share();
    }
  }
}

}  // namespace fitlet::runtime
