#include "runtime/pool.hpp"

#include <algorithm>
#include <array>
#include <system_error>

#include "platform/thread.hpp"

namespace fitlet::runtime {
namespace {

// The workers are never ended, since another thread may be using them as the process exits.
std::array<std::atomic<Crew::Seat*>, platform::Cores::most> seats{};
// The seats that have a worker, are about to get one, or could not get one.
std::atomic<std::size_t> seats_begun = 0;

// Workers do not survive fork(). The child must not wait for them, and starts new ones.
void abandon_workers() noexcept { std::fill_n(seats.begin(), seats_begun.exchange(0), nullptr); }
[[maybe_unused]] const bool handles_forks = (platform::call_in_forked_child(abandon_workers), true);

/// The worker at `place`, which is started if need be; or null if it cannot be had.
Crew::Seat* take_seat(std::size_t place, const platform::Cores& cores) {
  if (Crew::Seat* const seat = seats[place].load(std::memory_order_acquire)) {
    if (seat->taken.load(std::memory_order_relaxed) || seat->taken.exchange(true)) return nullptr;
    if (seat->cores != cores) seat->worker.move_to(seat->cores = cores);
    return seat;
  }
  std::size_t expected = place;
  if (!seats_begun.compare_exchange_strong(expected, place + 1)) return nullptr;
  try {
    return seats[place] = new Crew::Seat(cores);
  } catch (const std::system_error&) {
    return nullptr;  // A limit on threads only slows the work.
  }
}

}  // namespace

Crew::Crew(std::size_t wanted, std::size_t most) {
  const platform::Cores& cores = platform::usable_cores();
  Seat** last = &first_;
  for (std::size_t place = 0; size_ < wanted && place < std::min(most, seats.size()); ++place) {
    Seat* const seat = take_seat(place, cores);
    if (seat == nullptr) continue;
    seat->next = nullptr;
    *std::exchange(last, &seat->next) = seat;
    ++size_;
  }
}

Crew::~Crew() {
  while (first_ != nullptr) {
    std::exchange(first_, first_->next)->taken.store(false, std::memory_order_release);
  }
}

}  // namespace fitlet::runtime
