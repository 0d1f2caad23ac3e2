#pragma once

#include <cerrno>
#include <cstddef>
#include <span>
#include <string>
#include <string_view>
#include <utility>

namespace fitlet::platform {

/// Throws FileError("cannot <action> <name>: <what the error number means>").
[[noreturn]] void fail(std::string_view action, std::string_view name, int error = errno);

/// Owns a file descriptor, or a negative number for none.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor() { close(); }

  explicit operator bool() const { return number_ >= 0; }
  [[nodiscard]] int number() const { return number_; }

  /// Returns false, with errno set, on failure. A network file system may report a lost write only
  /// here.
  bool close();

 private:
  int number_;
};

// A descriptor that another program shares, such as a standard stream, may be non-blocking. These
// two wait all the same, and leave its mode alone. On failure they set errno.

/// Waits for at least one byte. Returns how many it read, 0 at the end, or -1.
[[nodiscard]] std::ptrdiff_t read_some(int descriptor, std::span<char> bytes);
[[nodiscard]] bool write_all(int descriptor, std::string_view bytes);

/// Gathers small writes to a descriptor. Failures throw FileError, which names `name`.
class BufferedWriter {
 public:
  BufferedWriter(int descriptor, std::string name)
      : descriptor_(descriptor), name_(std::move(name)) {}

  void write(std::string_view bytes);
  void flush();

 private:
  int descriptor_;
  std::string name_;
  std::string pending_;
};

}  // namespace fitlet::platform
