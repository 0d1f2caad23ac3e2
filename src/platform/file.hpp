#pragma once

#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>

namespace fitlet::platform {

struct StreamCloser {
  void operator()(std::FILE* stream) const { std::fclose(stream); }
};

/// A file, a pipe or, for the path "-", standard input. Failures throw FileError.
class InputFile {
 public:
  explicit InputFile(const std::filesystem::path& path);
  InputFile(const InputFile&) = delete;
  InputFile& operator=(const InputFile&) = delete;
  ~InputFile();

  /// Waits for at least one byte; returns 0 at the end.
  std::size_t read(std::span<char> bytes);
  /// Fills `bytes`. Only if size() is known.
  void read_at(std::uint64_t offset, std::span<char> bytes) const;

  /// Makes a pipe rewindable, by copying up to `most` bytes of it to a temporary file.
  /// Until it is rewound, a wait for bytes asks `stop` now and then whether to end the file.
  void keep_copy(std::uint64_t most, std::function<bool()> stop = {});
  /// Returns false if this is a pipe of which there is no whole copy.
  [[nodiscard]] bool rewind();

  [[nodiscard]] const std::string& name() const { return name_; }
  /// Not known for a pipe.
  [[nodiscard]] std::optional<std::uint64_t> size() const { return size_; }
  /// NaN for a pipe.
  [[nodiscard]] double share_read() const;

 private:
  /// Returns false once stop_ has ended the file.
  bool await_bytes();

  std::string name_;
  int descriptor_ = -1;
  /// Standard input may begin in the middle of a file.
  std::uint64_t start_ = 0;
  std::uint64_t position_ = 0;
  std::optional<std::uint64_t> size_;
  std::unique_ptr<std::FILE, StreamCloser> copy_;
  std::uint64_t copy_limit_ = 0;
  bool replaying_ = false;
  std::function<bool()> stop_;
  bool stopped_ = false;
};

using ByteSink = std::function<void(std::string_view)>;

/// A model may hold the only trace of its rows. What can be made again need not wait for the disk.
enum class Durability : std::uint8_t { on_disk, in_cache };

/// Replaces the file at `path` with what `produce` gives to its sink, in one step: after a failure
/// or a crash the file is the old one or the new one. A link is followed, permissions are kept, and
/// a device, a pipe or /dev/stdout is simply written to. Throws FileError.
void write_atomically(const std::filesystem::path& path,
                      const std::function<void(const ByteSink&)>& produce,
                      Durability durability = Durability::on_disk);

/// Throws the FileError that write_atomically() would for a missing or protected folder or file.
void require_writable(const std::filesystem::path& path);

/// While it lasts, no other can be made for the same file, in any process on this machine.
class OutputLock {
 public:
  /// Throws FileError if there is another.
  explicit OutputLock(const std::filesystem::path& path);

 private:
  std::unique_ptr<std::FILE, StreamCloser> folder_;
};

}  // namespace fitlet::platform
