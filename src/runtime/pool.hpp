#pragma once

#include <cstddef>

#include "runtime/worker.hpp"

namespace fitlet::runtime {

/// The workers that one team has borrowed from the process's pool. All callers and all levels of
/// teams share that pool, so however many there are, it has fewer workers than there are cores.
class Crew {
 public:
  /// Takes up to `wanted` of those that are free. The pool grows to at most `most` workers.
  Crew(std::size_t wanted, std::size_t most);
  Crew(const Crew&) = delete;
  Crew& operator=(const Crew&) = delete;
  ~Crew();

  [[nodiscard]] std::size_t size() const { return size_; }

  template <class Visit>
  void for_each(const Visit& visit) const {
    for (Seat* seat = first_; seat != nullptr; seat = seat->next) visit(seat->worker);
  }

  /// A worker's place in the pool. The worker's thread never reads the other fields, so they stay
  /// in the cache of a caller that takes it again and again.
  struct Seat {
    explicit Seat(const platform::Cores& usable) : worker(usable), cores(usable) {}

    Worker worker;
    alignas(line_bytes) std::atomic<bool> taken = true;
    /// The next of the crew that has taken it.
    Seat* next = nullptr;
    platform::Cores cores;
  };

 private:
  Seat* first_ = nullptr;
  std::size_t size_ = 0;
};

}  // namespace fitlet::runtime
