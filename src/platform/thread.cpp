#include "platform/thread.hpp"

#include <pthread.h>
#include <sys/resource.h>

#include <csignal>
#include <ctime>

namespace fitlet::platform {
namespace {

std::chrono::nanoseconds read_clock(clockid_t clock) {
  timespec time{};
  ::clock_gettime(clock, &time);
  return std::chrono::seconds(time.tv_sec) + std::chrono::nanoseconds(time.tv_nsec);
}

}  // namespace

std::chrono::nanoseconds coarse_time() { return read_clock(CLOCK_MONOTONIC_COARSE); }

std::chrono::nanoseconds time_on_core() { return read_clock(CLOCK_THREAD_CPUTIME_ID); }

long times_preempted() {
  rusage usage{};
  ::getrusage(RUSAGE_THREAD, &usage);
  return usage.ru_nivcsw;
}

void block_program_signals() {
  sigset_t signals;
  ::sigemptyset(&signals);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGALRM, SIGCHLD, SIGUSR1, SIGUSR2}) {
    ::sigaddset(&signals, signal);
  }
  ::pthread_sigmask(SIG_BLOCK, &signals, nullptr);
}

void call_in_forked_child(void (*handler)()) noexcept {
  ::pthread_atfork(nullptr, nullptr, handler);
}

}  // namespace fitlet::platform
