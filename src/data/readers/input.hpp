#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "data/readers/gzip.hpp"
#include "platform/file.hpp"

namespace fitlet::data {

/// A window on the bytes of a file, unzipped if it is gzipped. The window grows only as bytes
/// arrive, so a size that a file merely claims never allocates.
class Input {
 public:
  /// This many bytes after those that are buffered may be read, and hold anything.
  static constexpr std::size_t padding = 64;

  explicit Input(platform::InputFile& file);

  /// Valid until the next call of peek() or of append().
  [[nodiscard]] std::string_view buffered() const {
    return {buffer_.data() + first_, last_ - first_};
  }
  /// Waits until `count` bytes are buffered or the file ends, and returns all that are.
  std::string_view peek(std::size_t count);
  std::string_view peek_all();
  /// Like peek(), for a file that is not gzipped, but gives up and returns false if a pipe pauses.
  bool gather(std::size_t count);
  void consume(std::size_t count) { first_ += count; }
  /// Goes on in the memory of `storage`, and leaves there the present memory with its bytes. A
  /// thread can so read into memory of its own, and keep what it has consumed.
  void exchange(std::vector<char>& storage);
  /// Takes the file to end after `count` of the bytes that are buffered.
  void end_after(std::size_t count) {
    last_ = first_ + count;
    ended_ = true;
  }
  /// Adds a byte after those that are buffered.
  void append(char byte);

  /// Nothing is left beside what is buffered.
  [[nodiscard]] bool ended() const { return ended_; }
  /// About how much of the file has been consumed; NaN for a pipe.
  [[nodiscard]] double share_consumed() const;
  [[nodiscard]] bool gzipped() const { return unzip_ != nullptr; }
  [[nodiscard]] const platform::InputFile& file() const { return file_; }
  [[nodiscard]] const std::string& name() const { return file_.name(); }

 private:
  std::span<char> spare();
  /// Reads once, towards having `count` bytes buffered.
  void read_more(std::size_t count);

  platform::InputFile& file_;
  std::unique_ptr<Unzip> unzip_;
  std::vector<char> buffer_;
  std::uint64_t received_ = 0;
  std::size_t first_ = 0;
  std::size_t last_ = 0;
  bool ended_ = false;
  /// The latest gather() met no pause.
  bool flowing_ = true;
};

}  // namespace fitlet::data
