#include "platform/descriptor.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <unistd.h>

#include <system_error>

#include "fitlet/error.hpp"

namespace fitlet::platform {
namespace {

/// With a smaller buffer, system calls take a noticeable part of printing; with a larger one, the
/// next program in a pipeline waits longer for its first lines.
constexpr std::size_t buffer_bytes = 8192;

/// After a failed read or write: waits for `event` if that was the cause, and returns whether to
/// try again.
bool should_retry(int descriptor, short event) {
  if (errno != EAGAIN) return errno == EINTR;
  pollfd wanted{.fd = descriptor, .events = event};
  return ::poll(&wanted, 1, -1) >= 0 || errno == EINTR;
}

}  // namespace

void fail(std::string_view action, std::string_view name, int error) {
  throw FileError(
      fmt::format("cannot {} {}: {}", action, name, std::generic_category().message(error)));
}

bool Descriptor::close() {
  // After EINTR, Linux has closed the descriptor and lost nothing.
  return number_ < 0 || ::close(std::exchange(number_, -1)) == 0 || errno == EINTR;
}

std::ptrdiff_t read_some(int descriptor, std::span<char> bytes) {
  while (true) {
    const ssize_t count = ::read(descriptor, bytes.data(), bytes.size());
    if (count >= 0 || !should_retry(descriptor, POLLIN)) return count;
  }
}

bool write_all(int descriptor, std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t count = ::write(descriptor, bytes.data(), bytes.size());
    if (count >= 0) {
      bytes.remove_prefix(static_cast<std::size_t>(count));
    } else if (!should_retry(descriptor, POLLOUT)) {
      return false;
    }
  }
  return true;
}

void BufferedWriter::write(std::string_view bytes) {
  if (pending_.size() + bytes.size() > buffer_bytes) flush();
  if (bytes.size() < buffer_bytes) {
    pending_ += bytes;
  } else if (!write_all(descriptor_, bytes)) {
    fail("write", name_);
  }
}

void BufferedWriter::flush() {
  const bool written = write_all(descriptor_, pending_);
  // After a failure some of the bytes may be out, and must not be written twice.
  pending_.clear();
  if (!written) fail("write", name_);
}

}  // namespace fitlet::platform
