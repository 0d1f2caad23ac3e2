#include "svm/room.hpp"

#include <sys/mman.h>

#include <new>

#include "compute/aligned.hpp"

namespace fitlet::svm {

void Room::reserve_bytes(std::size_t bytes) {
  if (bytes <= bytes_) return;
  constexpr std::size_t huge_page = std::size_t{2} << 20;
  const std::size_t alignment = bytes >= 2 * huge_page ? huge_page : compute::line_bytes;
  bytes = compute::round_up(bytes, alignment);
  bytes_ = 0;
  memory_.reset();
  memory_.reset(std::aligned_alloc(alignment, bytes));
  if (!memory_) throw std::bad_alloc();
#ifdef MADV_HUGEPAGE
  if (alignment == huge_page) madvise(memory_.get(), bytes, MADV_HUGEPAGE);
#endif
  bytes_ = bytes;
}

}  // namespace fitlet::svm
