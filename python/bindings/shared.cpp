#include "shared.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <mutex>
#include <optional>
#include <vector>

namespace fitlet::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

struct Queue {
  std::mutex mutex;
  std::condition_variable shortened;
  /// In the order of their coming.
  std::vector<const Turn*> turns;
  /// Of `turns`, to be read without the mutex.
  std::atomic<std::size_t> length = 0;
};

// It is never destroyed, since daemon threads may be in it when the process exits.
Queue* queue = new Queue;  // NOLINT(bugprone-throwing-static-initialization)

thread_local std::optional<Turn> turn_to_fork;

/// A re-entrant lock for Python's `with`. Unlike threading.RLock, it is fair, and a forked child
/// never finds it held by a thread that is gone. The GIL guards its members.
class Lock {
 public:
  void enter() {
    while (!turn_ || owner_ != std::this_thread::get_id()) {
      try {
        auto turn = std::make_unique<Turn>(this, Access::write);
        turn->take(Signals::stop_at_ctrl_c);
        turn_ = std::move(turn);
        owner_ = std::this_thread::get_id();
      } catch (const Cancelled&) {
        handle_ctrl_c();
      }
    }
    ++depth_;
  }

  void exit(nb::handle /*type*/, nb::handle /*value*/, nb::handle /*traceback*/) {
    if (--depth_ == 0) turn_.reset();
  }

 private:
  std::unique_ptr<Turn> turn_;
  std::thread::id owner_;
  int depth_ = 0;
};

}  // namespace

Turn::Turn(const void* model, Access access) : model_(model), access_(access) {
  const std::lock_guard lock(queue->mutex);
  // A thread that already has a turn goes ahead of any fork that is waiting for that one to end.
  const auto own = std::ranges::find(queue->turns, thread_, &Turn::thread_);
  const auto fork = std::find_if(own, queue->turns.end(), [this](const Turn* other) {
    return other->access_ == Access::fork && other->thread_ != thread_;
  });
  queue->turns.insert(fork, this);
  queue->length = queue->turns.size();
}

bool Turn::conflicts_with(const void* model, Access access) const {
  // A thread never waits for itself, as in another handler of a fork that it has begun.
  if (thread_ == std::this_thread::get_id()) return false;
  if (access == Access::fork || access_ == Access::fork) return true;
  return model == model_ && (access == Access::write || access_ == Access::write);
}

bool Turn::is_free(const void* model, Access access) {
  if (queue->length.load(std::memory_order_acquire) == 0) return true;
  const std::lock_guard lock(queue->mutex);
  // A fork takes the GIL, so it cannot fall within a call that keeps it.
  return std::ranges::none_of(queue->turns, [&](const Turn* other) {
    return other->access_ != Access::fork && other->conflicts_with(model, access);
  });
}

// The caller holds the queue's mutex.
bool Turn::has_come() const {
  return std::none_of(queue->turns.begin(), std::ranges::find(queue->turns, this),
                      [this](const Turn* other) { return other->conflicts_with(model_, access_); });
}

void Turn::take(Signals signals) const {
  if (const std::lock_guard lock(queue->mutex); has_come()) return;
  const GilRelease released(signals);
  wait();
}

void Turn::wait() const {
  // Well below the period at which the scope around it looks for Ctrl-C.
  constexpr std::chrono::milliseconds polling_period{20};
  const CancelScope waiting(nullptr);
  std::unique_lock lock(queue->mutex);
  while (!has_come()) {
    queue->shortened.wait_for(lock, polling_period);
    lock.unlock();
    waiting.poll();
    lock.lock();
  }
}

void Turn::leave() {
  if (!std::exchange(queued_, false)) return;
  const std::lock_guard lock(queue->mutex);
  std::erase(queue->turns, this);
  queue->length = queue->turns.size();
  queue->shortened.notify_all();
}

void bind_turns(nb::module_& module) {
  nb::class_<Lock>(module, "Lock")
      .def(nb::init<>())
      .def("__enter__", &Lock::enter)
      .def("__exit__", &Lock::exit, "type"_a.none(), "value"_a.none(), "traceback"_a.none());

  const auto before = [] { turn_to_fork.emplace(nullptr, Access::fork).take(Signals::none); };
  const auto after_in_parent = [] { turn_to_fork.reset(); };
  const auto after_in_child = [] {
    // The threads that were waiting are gone, and one may have held the mutex.
    queue = new Queue;
    turn_to_fork.reset();
  };
  nb::module_::import_("os").attr("register_at_fork")(
      "before"_a = nb::cpp_function(before),
      "after_in_parent"_a = nb::cpp_function(after_in_parent),
      "after_in_child"_a = nb::cpp_function(after_in_child));
}

}  // namespace fitlet::python
