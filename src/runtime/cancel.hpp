#pragma once

#include "fitlet/cancel.hpp"

namespace fitlet::runtime {

/// The innermost CancelScope of the calling thread, or of the team that it works for; or null.
[[nodiscard]] const CancelScope* current_scope();

/// Makes `scope` the calling thread's current one, for as long as this object lasts.
class BorrowedScope {
 public:
  explicit BorrowedScope(const CancelScope* scope);
  BorrowedScope(const BorrowedScope&) = delete;
  BorrowedScope& operator=(const BorrowedScope&) = delete;
  ~BorrowedScope();

 private:
  const CancelScope* before_;
};

/// While it lasts, a Context that this thread makes is never cancelled. It is for short changes to
/// a model, which would leave the model broken if they stopped half-way.
struct Uninterrupted : BorrowedScope {
  Uninterrupted() : BorrowedScope(nullptr) {}
};

}  // namespace fitlet::runtime
