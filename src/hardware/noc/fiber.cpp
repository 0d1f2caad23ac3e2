#include "hardware/noc/fiber.hpp"

#include <boost/context/fiber.hpp>
#include <cstddef>
#include <exception>
#include <utility>

namespace fitlet::noc {
namespace {

namespace context = boost::context;

/// A workload needs a few kilobytes, and an instrumented build many times that. Pages that are
/// never touched cost only address space.
constexpr std::size_t stack_bytes = 256 << 10;

}  // namespace

struct Fiber::Stacks {
  std::exception_ptr error;
  /// Whichever of the two is not running holds its place here.
  context::fiber caller;
  context::fiber body;
};

Fiber::Fiber(std::function<void()> body) : stacks_(std::make_unique<Stacks>()) {
  auto run = [this, body = std::move(body)](context::fiber&& caller) {
    stacks_->caller = std::move(caller);
    try {
      body();
    } catch (const std::exception&) {
      stacks_->error = std::current_exception();
    }
    finished_ = true;
    return std::move(stacks_->caller);
  };
  stacks_->body = {std::allocator_arg, context::fixedsize_stack(stack_bytes), std::move(run)};
}

Fiber::~Fiber() = default;

void Fiber::resume() {
  stacks_->body = std::move(stacks_->body).resume();
  if (stacks_->error) std::rethrow_exception(stacks_->error);
}

void Fiber::suspend() { stacks_->caller = std::move(stacks_->caller).resume(); }

}  // namespace fitlet::noc
