#pragma once

#include <utility>

#include "runtime/cancel.hpp"

namespace fitlet::ridge {

/// Work up to this many multiply-adds, some 50 ms, runs to its end. With more, Ctrl-C waits; with
/// less, short calls pay for a copy of the model.
inline constexpr double most_uninterrupted_work = 5e8;

/// Calls change(), which alters `state` in place, so that a cancelled call leaves it as it was.
template <class State, class Change>
void change_atomically(State& state, bool takes_long, const Change& change) {
  if (!takes_long || runtime::current_scope() == nullptr) {
    const runtime::Uninterrupted whole;
    return change();
  }
  // A large copy cannot be stopped, and may follow another.
  runtime::current_scope()->poll();
  State before = state;
  try {
    change();
  } catch (...) {
    state = std::move(before);
    throw;
  }
}

}  // namespace fitlet::ridge
