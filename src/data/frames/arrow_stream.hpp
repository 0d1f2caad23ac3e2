#pragma once

#include <atomic>
#include <span>
#include <string>
#include <vector>

#include "data/frames/frame.hpp"
#include "fitlet/arrow.hpp"

namespace fitlet::data {

/// Turns the batches of an Arrow stream into chunks of columns, without a copy. Failures of the
/// stream throw InvalidInput.
class ArrowStream {
 public:
  /// Takes over `stream`. Messages call it `source`.
  ArrowStream(ArrowArrayStream& stream, std::string source);

  /// They have no chunks.
  [[nodiscard]] const std::vector<FrameColumn>& columns() const { return columns_; }
  /// False if the stream is that of a single column.
  [[nodiscard]] bool has_records() const { return has_records_; }

  /// Throws if it has been called before, since the batches come only once.
  void claim();
  /// Appends the next batch to copies of columns(). Returns false if there is none.
  bool read_into(std::span<FrameColumn> columns);

 private:
  /// Owns one of Arrow's structures.
  template <class Structure>
  struct Held : Structure {
    Held() : Structure{} {}
    Held(const Held&) = delete;
    Held& operator=(const Held&) = delete;
    ~Held() {
      if (this->release != nullptr) this->release(this);
    }
  };

  void require_success(int code);

  Held<ArrowArrayStream> stream_;
  std::string source_;
  std::vector<FrameColumn> columns_;
  bool has_records_ = false;
  std::atomic<bool> claimed_ = false;
};

}  // namespace fitlet::data
