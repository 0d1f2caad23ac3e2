#include "platform/scratch_file.hpp"

#include <unistd.h>

#include <filesystem>

#include "platform/temporary.hpp"

namespace fitlet::platform {

ScratchFile::ScratchFile() : file_(make_temporary_file()) {
  std::error_code error;
  bytes_left_ = std::filesystem::space(temporary_root(), error).available / 2;
}

void ScratchFile::write(std::span<const std::byte> bytes) {
  if (!file_) return;
  if (bytes.size() > bytes_left_ ||
      !write_all(file_.number(), {reinterpret_cast<const char*>(bytes.data()), bytes.size()})) {
    file_.close();
    return;
  }
  bytes_left_ -= bytes.size();
}

bool ScratchFile::rewind(std::uint64_t offset) {
  return file_ && ::lseek(file_.number(), static_cast<off_t>(offset), SEEK_SET) >= 0;
}

void ScratchFile::read(std::span<std::byte> bytes) {
  while (!bytes.empty()) {
    const std::ptrdiff_t count =
        read_some(file_.number(), {reinterpret_cast<char*>(bytes.data()), bytes.size()});
    if (count <= 0) fail("read back", "a temporary file", count == 0 ? EIO : errno);
    bytes = bytes.subspan(static_cast<std::size_t>(count));
  }
}

}  // namespace fitlet::platform
