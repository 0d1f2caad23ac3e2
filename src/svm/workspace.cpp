#include "svm/workspace.hpp"

#include <sys/mman.h>

#include <new>

#include "compute/threads.hpp"

namespace fitlet::svm {

void* Workspace::reserve(std::size_t bytes) {
  if (bytes <= reserved_) return memory_.get();
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  const std::size_t alignment = bytes >= 2 * huge_page ? huge_page : compute::line_bytes;
  bytes = compute::round_up(bytes, alignment);
  reserved_ = 0;
  memory_.reset();
  memory_.reset(std::aligned_alloc(alignment, bytes));
  if (!memory_) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  if (alignment == huge_page) madvise(memory_.get(), bytes, MADV_HUGEPAGE);
#endif
  reserved_ = bytes;
  return memory_.get();
}

std::size_t Workspace::threads_for(double work) const {
  return threads == 1 ? 1 : compute::threads_for(work, static_cast<int>(threads));
}

}  // namespace fitlet::svm
