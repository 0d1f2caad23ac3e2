#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "platform/descriptor.hpp"

namespace fitlet::platform {

/// A temporary file that is written once and then read. It takes up to half of the space that was
/// free. Since it may never be read, a write that fails does not throw: the file is given up, and
/// rewind() says so.
class ScratchFile {
 public:
  ScratchFile();

  void write(std::span<const std::byte> bytes);
  /// Goes to a byte, for reading. Returns false unless everything was written.
  [[nodiscard]] bool rewind(std::uint64_t offset = 0);
  /// Fills `bytes`, or throws FileError.
  void read(std::span<std::byte> bytes);

 private:
  Descriptor file_;
  std::uint64_t bytes_left_ = 0;
};

}  // namespace fitlet::platform
