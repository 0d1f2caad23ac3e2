#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <vector>

#include "runtime/aligned.hpp"

namespace fitlet::grouped {

/// Records of one size. They lie in pages, so that growing never holds two copies of them all.
class Records {
 public:
  explicit Records(std::size_t record_size) : record_size_(record_size) {}

  [[nodiscard]] std::size_t size() const { return size_; }
  [[nodiscard]] double* operator[](std::size_t group) {
    return pages_[group / page_records].data() + group % page_records * record_size_;
  }
  [[nodiscard]] const double* operator[](std::size_t group) const {
    return pages_[group / page_records].data() + group % page_records * record_size_;
  }

  /// New records are copies of `blank`.
  void resize(std::size_t count, std::span<const double> blank) {
    size_ = std::min(size_, count);
    pages_.resize(runtime::divide_up(count, page_records));
    for (std::size_t page = size_ / page_records; page < pages_.size(); ++page)
      pages_[page].resize(std::min(page_records, count - page * page_records) * record_size_);
    for (; size_ < count; ++size_) std::ranges::copy(blank, (*this)[size_]);
  }

 private:
  /// With fewer, the list of pages leaves the cache; with more, a page's unused end wastes memory.
  static constexpr std::size_t page_records = 256;

  std::size_t record_size_;
  std::size_t size_ = 0;
  std::vector<runtime::UnsetVector<double>> pages_;
};

}  // namespace fitlet::grouped
