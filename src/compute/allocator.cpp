#include "fitlet/allocator.hpp"

#include <sys/mman.h>

#include "compute/aligned.hpp"

namespace fitlet::detail {
namespace {

constexpr std::size_t huge_page = std::size_t{2} << 20U;

std::align_val_t alignment_for(std::size_t bytes) {
  return std::align_val_t{bytes >= huge_page ? huge_page : compute::line_bytes};
}

}  // namespace

void* allocate_bytes(std::size_t bytes) {
  if (bytes < huge_page) return ::operator new(bytes, alignment_for(bytes));
  const std::size_t whole = compute::round_up(bytes, huge_page);
  void* const memory = ::operator new(whole, alignment_for(bytes));
  ::madvise(memory, whole, MADV_HUGEPAGE);
  return memory;
}

void free_bytes(void* memory, std::size_t bytes) noexcept {
  ::operator delete(memory, alignment_for(bytes));
}

}  // namespace fitlet::detail
