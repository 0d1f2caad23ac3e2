// The checked longjmp refuses to go to another stack.
#undef _FORTIFY_SOURCE

#include "hardware/noc/fiber.hpp"

#include <setjmp.h>
#include <ucontext.h>

#include <cstddef>
#include <exception>
#include <utility>

// AddressSanitizer must be told when the stack changes. Without it these are null.
extern "C" {
[[gnu::weak]] void __sanitizer_start_switch_fiber(void** saved, const void* to, std::size_t size);
[[gnu::weak]] void __sanitizer_finish_switch_fiber(void* saved, const void** from,
                                                   std::size_t* size);
}

namespace fitlet::noc {
namespace {

struct Stack {
  const void* bottom = nullptr;
  std::size_t size = 0;
  void* sanitizer_state = nullptr;
  jmp_buf registers{};
};

void announce_switch(void** saved, const Stack& to) {
  if (__sanitizer_start_switch_fiber != nullptr) {
    __sanitizer_start_switch_fiber(saved, to.bottom, to.size);
  }
}

void confirm_switch(Stack& from, const Stack& to) {
  if (__sanitizer_finish_switch_fiber != nullptr) {
    __sanitizer_finish_switch_fiber(to.sanitizer_state, &from.bottom, &from.size);
  }
}

/// Unlike swapcontext(), this makes no system call.
void switch_stacks(Stack& from, Stack& to) {
  if (_setjmp(from.registers) == 0) {
    announce_switch(&from.sanitizer_state, to);
    _longjmp(to.registers, 1);
  }
  confirm_switch(to, from);
}

thread_local Fiber* starting = nullptr;

}  // namespace

struct Fiber::Context {
  static constexpr std::size_t stack_bytes = 256 << 10;

  std::function<void()> body;
  std::unique_ptr<char[]> memory = std::make_unique_for_overwrite<char[]>(stack_bytes);
  Stack own{memory.get(), stack_bytes};
  Stack caller{};
  bool started = false;
  std::exception_ptr error{};

  [[gnu::noinline]] void start(Fiber* fiber) {
    started = true;
    starting = fiber;
    ucontext_t entry;
    getcontext(&entry);
    entry.uc_stack.ss_sp = memory.get();
    entry.uc_stack.ss_size = stack_bytes;
    entry.uc_link = nullptr;
    makecontext(&entry, enter, 0);
    if (_setjmp(caller.registers) == 0) {
      announce_switch(&caller.sanitizer_state, own);
      setcontext(&entry);
    }
    confirm_switch(own, caller);
  }
};

Fiber::Fiber(std::function<void()> body) : context_(new Context{std::move(body)}) {}
Fiber::~Fiber() = default;

void Fiber::enter() {
  Fiber& fiber = *starting;
  Context& context = *fiber.context_;
  confirm_switch(context.caller, context.own);
  try {
    context.body();
  } catch (...) {
    context.error = std::current_exception();
  }
  fiber.finished_ = true;
  announce_switch(nullptr, context.caller);
  _longjmp(context.caller.registers, 1);
}

void Fiber::resume() {
  if (context_->started) {
    switch_stacks(context_->caller, context_->own);
  } else {
    context_->start(this);
  }
  if (context_->error) std::rethrow_exception(context_->error);
}

void Fiber::suspend() { switch_stacks(context_->own, context_->caller); }

}  // namespace fitlet::noc
