#include "runtime/cancel.hpp"

#include <utility>

#include "platform/thread.hpp"

namespace fitlet {
namespace {

thread_local const CancelScope* innermost = nullptr;

}  // namespace

CancelScope::CancelScope(std::function<bool()> keep_going, std::chrono::milliseconds period)
    : keep_going_(std::move(keep_going)), period_(period), outer_(std::exchange(innermost, this)) {}

CancelScope::~CancelScope() { innermost = outer_; }

void CancelScope::poll() const {
  if (cancelled_) throw Cancelled();
  if (outer_ != nullptr) outer_->poll();
  if (!keep_going_ || std::this_thread::get_id() != owner_) return;

  const std::chrono::nanoseconds now = platform::coarse_time();
  if (next_question_.count() == 0) next_question_ = now + period_;
  if (now < next_question_) return;
  try {
    // The callback may itself call fitlet, which must not ask it again.
    const runtime::Uninterrupted callback;
    if (!keep_going_()) throw Cancelled();
  } catch (...) {
    cancel();
    throw;
  }
  next_question_ = platform::coarse_time() + period_;
}

namespace runtime {

const CancelScope* current_scope() { return innermost; }

BorrowedScope::BorrowedScope(const CancelScope* scope) : before_(std::exchange(innermost, scope)) {}

BorrowedScope::~BorrowedScope() { innermost = before_; }

}  // namespace runtime
}  // namespace fitlet
