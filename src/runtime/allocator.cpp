#include "fitlet/allocator.hpp"

#include <memory>

#include "platform/memory.hpp"
#include "runtime/aligned.hpp"

namespace fitlet::detail {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20U;
constexpr std::align_val_t line{runtime::line_bytes};

}  // namespace

// Large blocks are aligned here. glibc would trim them, so that a freed one is too small for the
// next of its size, which then has to fault in fresh memory.
void* allocate_bytes(std::size_t bytes) {
  if (bytes < huge_page) return ::operator new(bytes, line);
  const std::size_t whole = runtime::round_up(bytes, huge_page);
  std::size_t space = whole + huge_page;
  void** const block = static_cast<void**>(::operator new(sizeof(void*) + space));
  void* memory = static_cast<void*>(block + 1);
  std::align(huge_page, whole, memory, space);
  static_cast<void**>(memory)[-1] = static_cast<void*>(block);
  platform::prefer_huge_pages({static_cast<char*>(memory), whole});
  return memory;
}

void free_bytes(void* memory, std::size_t bytes) noexcept {
  if (bytes < huge_page) return ::operator delete(memory, line);
  ::operator delete(static_cast<void**>(memory)[-1]);
}

}  // namespace fitlet::detail
