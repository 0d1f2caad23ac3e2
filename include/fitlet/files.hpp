#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <string_view>

// Writing files so that a failure loses nothing. Failures throw FileError.
namespace fitlet::platform {

using ByteSink = std::function<void(std::string_view)>;

/// A model may hold the only trace of its rows. What can be made again need not wait for the disk.
enum class Durability : std::uint8_t { on_disk, in_cache };

/// Tells one version of a file from another.
struct FileStamp {
  std::uint64_t device = 0;
  std::uint64_t inode = 0;
  std::int64_t size = 0;
  std::int64_t modified_ns = 0;

  bool operator==(const FileStamp&) const = default;
};

/// Of the regular file that `path` leads to, if there is one.
[[nodiscard]] std::optional<FileStamp> stamp_of(const std::filesystem::path& path);

/// Replaces the file at `path` with what `produce` gives to its sink, in one step: after a failure
/// or a crash the file is the old one or the new one. A link is followed. The new file has the old
/// one's owner, group, permissions and ACL as far as this user may set them, and is never open to
/// more users. A device, a pipe or /dev/stdout is simply written to.
///
/// `before_rename` is called once the new bytes are safe, and keeps the old file by throwing.
/// Returns the new file's stamp, if it is a regular one.
std::optional<FileStamp> write_atomically(const std::filesystem::path& path,
                                          const std::function<void(const ByteSink&)>& produce,
                                          Durability durability = Durability::on_disk,
                                          const std::function<void()>& before_rename = {});

/// Throws the FileError that write_atomically() would for a missing or protected folder or file.
void require_writable(const std::filesystem::path& path);
/// The same for reading, without opening the file, which may be a pipe.
void require_readable(const std::filesystem::path& path);

class Descriptor;

/// While it lasts, no other can be made for the same file, in any process on this machine.
class OutputLock {
 public:
  /// Throws FileError if there is another.
  explicit OutputLock(const std::filesystem::path& path);

 private:
  std::shared_ptr<Descriptor> folder_;
};

/// Throws as OutputLock does if there is one for `path`, but takes none.
void require_unclaimed(const std::filesystem::path& path);

}  // namespace fitlet::platform
