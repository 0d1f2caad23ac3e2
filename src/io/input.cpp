#include "io/input.hpp"

#include <fmt/core.h>
#include <zlib.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "fitlet/error.hpp"

namespace fitlet::io {
namespace {

constexpr std::size_t least_room = std::size_t{1} << 16;

}  // namespace

// zlib's gzread() would wait for a full buffer, where a pipe's rows are wanted as they come.
class Input::Unzip {
 public:
  Unzip(InputFile& file, std::string_view head) : file_(file), packed_(head.begin(), head.end()) {
    packed_.resize(std::max(head.size(), least_room));
    constexpr int gzip_only = 16;
    if (inflateInit2(&stream_, MAX_WBITS + gzip_only) != Z_OK) throw std::bad_alloc();
    offer(head.size());
  }
  Unzip(const Unzip&) = delete;
  Unzip& operator=(const Unzip&) = delete;
  ~Unzip() { inflateEnd(&stream_); }

  std::size_t read(std::span<char> bytes) {
    const auto room = static_cast<uInt>(std::min(bytes.size(), std::size_t{1} << 30));
    stream_.next_out = reinterpret_cast<Bytef*>(bytes.data());
    stream_.avail_out = room;
    while (stream_.avail_out == room) {
      // A file may be several gzip members, one after another.
      if (between_members_ && stream_.avail_in > 0) inflateReset(&stream_);
      const int status = inflate(&stream_, Z_NO_FLUSH);
      between_members_ = status == Z_STREAM_END;
      if (status == Z_MEM_ERROR) throw std::bad_alloc();
      if (status != Z_OK && status != Z_BUF_ERROR && !between_members_) {
        throw InvalidInput(fmt::format("{}: the gzip data is damaged ({})", file_.name(),
                                       stream_.msg != nullptr ? stream_.msg : zError(status)));
      }
      if (stream_.avail_out < room || stream_.avail_in > 0) continue;
      offer(file_.read(packed_));
      if (stream_.avail_in > 0) continue;
      if (between_members_) break;
      throw InvalidInput(file_.name() + ": the gzip data is cut short");
    }
    return room - stream_.avail_out;
  }

  /// The bytes that have been read but not unzipped.
  [[nodiscard]] std::size_t waiting() const { return stream_.avail_in; }

 private:
  void offer(std::size_t count) {
    stream_.next_in = reinterpret_cast<Bytef*>(packed_.data());
    stream_.avail_in = static_cast<uInt>(count);
  }

  InputFile& file_;
  std::vector<char> packed_;
  z_stream stream_{};
  bool between_members_ = false;
};

Input::Input(InputFile& file) : file_(file) {
  if (peek(1).starts_with('\x1f') && peek(2).starts_with("\x1f\x8b")) {
    unzip_ = std::make_unique<Unzip>(file, buffered());
    first_ = last_;
    received_ = 0;
  }
}

Input::Input(Input&& other) noexcept = default;
Input::~Input() = default;

std::span<char> Input::room() {
  if (buffer_.size() - last_ < least_room && first_ > 0) {
    std::memmove(buffer_.data(), buffer_.data() + first_, last_ - first_);
    last_ -= first_;
    first_ = 0;
  }
  if (buffer_.size() - last_ < least_room)
    buffer_.resize(std::max(2 * buffer_.size(), 2 * least_room));
  return std::span(buffer_).subspan(last_);
}

std::string_view Input::peek(std::size_t count) {
  while (last_ - first_ < count && !ended_) {
    std::span<char> free = room();
    // Reading far ahead would only leave more to move.
    free = free.first(std::min(free.size(), std::max(least_room, count - (last_ - first_))));
    const std::size_t got = unzip_ ? unzip_->read(free) : file_.read(free);
    last_ += got;
    received_ += got;
    ended_ = got == 0;
  }
  return buffered();
}

void Input::read_ahead(std::size_t count) {
  if (ended_) return;
  const std::string_view rest = buffered();
  buffer_.swap(earlier_buffer_);
  buffer_.resize(std::max(buffer_.size(), std::max(count, rest.size()) + 2 * least_room));
  std::ranges::copy(rest, buffer_.begin());
  first_ = 0;
  last_ = rest.size();
  peek(count);
}

double Input::share_consumed() const {
  const double waiting = unzip_ ? static_cast<double>(unzip_->waiting()) : 0.0;
  const double share = file_.share_read() - waiting / static_cast<double>(file_.size().value_or(1));
  return share * (1 - static_cast<double>(last_ - first_) / static_cast<double>(received_ + 1));
}

void Input::append(char byte) {
  room().front() = byte;
  ++last_;
}

}  // namespace fitlet::io
