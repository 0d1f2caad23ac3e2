#include "platform/file.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <poll.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <limits>
#include <system_error>
#include <utility>

#include "fitlet/error.hpp"
#include "platform/crc32.hpp"

namespace fitlet::platform {
namespace {

namespace fs = std::filesystem;
using Stream = std::unique_ptr<std::FILE, StreamCloser>;

[[noreturn]] void fail(std::string_view action, std::string_view name, int error = errno) {
  throw FileError(
      fmt::format("cannot {} {}: {}", action, name, std::generic_category().message(error)));
}

fs::path folder_of(const fs::path& path) {
  return path.has_parent_path() ? path.parent_path() : ".";
}

/// Such as /dev/fd/1, where /dev/stdout leads. The shell may be adding to the file behind it.
bool is_descriptor(const fs::path& path) {
  std::error_code error;
  return fs::equivalent(folder_of(path), "/proc/self/fd", error);
}

/// Where the links at `path` lead, whether or not a file is there yet.
fs::path behind_links(fs::path path) {
  constexpr int most_links = 40;
  std::error_code error;
  for (int link = 0; link < most_links && fs::is_symlink(path, error) && !is_descriptor(path);
       ++link) {
    path = path.parent_path() / fs::read_symlink(path, error);
  }
  return path;
}

bool is_special(const fs::path& path) {
  std::error_code error;
  return fs::is_other(path, error) || is_descriptor(behind_links(path));
}

void fill(std::FILE* stream, const fs::path& path,
          const std::function<void(const ByteSink&)>& produce) {
  produce([&](std::string_view bytes) {
    if (!bytes.empty() && std::fwrite(bytes.data(), bytes.size(), 1, stream) != 1) {
      fail("write", path.native());
    }
  });
  if (std::fflush(stream) != 0) fail("write", path.native());
}

}  // namespace

InputFile::InputFile(const fs::path& path)
    : name_(path == "-" ? "standard input" : path.string()),
      descriptor_(path == "-" ? ::fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0)
                              : ::open(path.c_str(), O_RDONLY | O_CLOEXEC)) {
  if (descriptor_ < 0) fail("open", name_);
  struct stat status{};
  if (::fstat(descriptor_, &status) == 0 && S_ISREG(status.st_mode)) {
    const off_t start = std::min(::lseek(descriptor_, 0, SEEK_CUR), status.st_size);
    start_ = static_cast<std::uint64_t>(start);
    size_ = status.st_size - start;
  }
}

InputFile::~InputFile() { ::close(descriptor_); }

bool InputFile::await_bytes() {
  constexpr int pause_ms = 50;
  pollfd input{.fd = descriptor_, .events = POLLIN};
  for (int wait = 0; stop_ && !stopped_ && ::poll(&input, 1, wait) <= 0; wait = pause_ms) {
    stopped_ = stop_();
  }
  return !stopped_;
}

std::size_t InputFile::read(std::span<char> bytes) {
  if (replaying_) {
    const std::size_t count = std::fread(bytes.data(), 1, bytes.size(), copy_.get());
    if (std::ferror(copy_.get()) != 0) fail("read the temporary copy of", name_);
    if (count > 0) return count;
    replaying_ = false;
    copy_.reset();
  }
  if (!await_bytes()) return 0;
  ssize_t count = 0;
  while ((count = ::read(descriptor_, bytes.data(), bytes.size())) < 0) {
    if (errno != EINTR) fail("read", name_);
  }
  const auto size = static_cast<std::size_t>(count);
  position_ += size;
  if (copy_ &&
      (position_ > copy_limit_ || std::fwrite(bytes.data(), 1, size, copy_.get()) != size)) {
    copy_.reset();
  }
  return size;
}

void InputFile::read_at(std::uint64_t offset, std::span<char> bytes) const {
  const ssize_t count =
      ::pread(descriptor_, bytes.data(), bytes.size(), static_cast<off_t>(start_ + offset));
  if (count != static_cast<ssize_t>(bytes.size())) fail("read", name_, count < 0 ? errno : EIO);
}

void InputFile::keep_copy(std::uint64_t most, std::function<bool()> stop) {
  if (size_) return;
  stop_ = std::move(stop);
  copy_.reset(std::tmpfile());
  copy_limit_ = most;
}

bool InputFile::rewind() {
  if (size_) {
    position_ = 0;
    return ::lseek(descriptor_, static_cast<off_t>(start_), SEEK_SET) >= 0;
  }
  stop_ = nullptr;
  replaying_ = copy_ && std::fseek(copy_.get(), 0, SEEK_SET) == 0;
  return replaying_;
}

double InputFile::share_read() const {
  return size_ > 0U ? static_cast<double>(position_) / static_cast<double>(*size_)
                    : std::numeric_limits<double>::quiet_NaN();
}

void require_writable(const fs::path& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) fail("write", path.native(), EISDIR);
  if (::access(path.c_str(), W_OK) != 0 && errno != ENOENT) fail("write", path.native());
  if (!is_special(path) && ::access(folder_of(behind_links(path)).c_str(), W_OK) != 0) {
    fail("write", path.native());
  }
}

void write_atomically(const fs::path& path, const std::function<void(const ByteSink&)>& produce,
                      Durability durability) {
  const bool durable = durability == Durability::on_disk;
  require_writable(path);
  if (is_special(path)) {
    const Stream stream(std::fopen(path.c_str(), "ae"));
    if (!stream) fail("write", path.native());
    return fill(stream.get(), path, produce);
  }

  const fs::path target = behind_links(path);
  std::uint64_t random = 0;
  if (::getentropy(&random, sizeof(random)) != 0) fail("write", path.native());
  const fs::path draft = folder_of(target) / fmt::format(".fitlet-{:016x}.tmp", random);
  const Stream stream(std::fopen(draft.c_str(), "wxe"));
  if (!stream) fail("write", path.native());
  try {
    const int descriptor = ::fileno(stream.get());
    struct stat old{};
    if (::stat(target.c_str(), &old) == 0) ::fchmod(descriptor, old.st_mode & 0777U);
    fill(stream.get(), path, produce);
    // The bytes must be on the disk before the name is, or a power cut could leave an empty file.
    if ((durable && ::fsync(descriptor) != 0) || ::rename(draft.c_str(), target.c_str()) != 0) {
      fail("write", path.native());
    }
  } catch (...) {
    ::unlink(draft.c_str());
    throw;
  }
  if (!durable) return;
  if (const Stream folder{std::fopen(folder_of(target).c_str(), "re")}) {
    ::fsync(::fileno(folder.get()));
  }
}

// A save replaces the file, and a lock on it would go too. So each name has a byte of its folder,
// which needs no file of its own and is freed however the process ends. A folder takes only shared
// locks: each taker first sets its own, and then looks for another's.
OutputLock::OutputLock(const fs::path& path) {
  const fs::path target = behind_links(path);
  folder_.reset(std::fopen(folder_of(target).c_str(), "re"));
  if (!folder_ || is_special(path)) return;
  struct flock range{};
  range.l_start = add_to_crc32(0, target.filename().native());
  range.l_len = 1;
  range.l_type = F_RDLCK;
  // Not every file system has locks.
  if (::fcntl(::fileno(folder_.get()), F_OFD_SETLK, &range) != 0) return;
  range.l_type = F_WRLCK;
  if (::fcntl(::fileno(folder_.get()), F_OFD_GETLK, &range) != 0 || range.l_type == F_UNLCK) return;
  throw FileError(
      fmt::format("another fitlet command is updating {}, and one would undo the other\n"
                  "  hint: stop that one, or choose another path for the output",
                  path.native()));
}

}  // namespace fitlet::platform
