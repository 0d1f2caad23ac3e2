#include "data/readers/input.hpp"

#include <algorithm>
#include <cstring>

namespace fitlet::data {
namespace {

/// With fewer bytes a read, the system calls show; with more, a small file takes longer to open.
constexpr std::size_t least_read = std::size_t{1} << 14;

}  // namespace

Input::Input(platform::InputFile& file) : file_(file) {
  if (peek(1).starts_with('\x1f') && peek(2).starts_with("\x1f\x8b")) {
    unzip_ = std::make_unique<Unzip>(file, buffered());
    first_ = last_;
    received_ = 0;
  }
}

std::span<char> Input::spare() {
  if (buffer_.size() - last_ < least_read + padding && first_ > 0) {
    std::memmove(buffer_.data(), buffer_.data() + first_, last_ - first_);
    last_ -= first_;
    first_ = 0;
  }
  if (buffer_.size() - last_ < least_read + padding) {
    buffer_.resize(last_ + std::max(last_, least_read) + padding);
  }
  return std::span(buffer_).subspan(last_, buffer_.size() - last_ - padding);
}

void Input::read_more(std::size_t count) {
  std::span<char> free = spare();
  // Reading far ahead would only leave more to move.
  free = free.first(std::min(free.size(), std::max(least_read, count - (last_ - first_))));
  const std::size_t got = unzip_ ? unzip_->read(free) : file_.read(free);
  last_ += got;
  received_ += got;
  ended_ = got == 0;
}

std::string_view Input::peek(std::size_t count) {
  while (last_ - first_ < count && !ended_) read_more(count);
  return buffered();
}

bool Input::gather(std::size_t count) {
  // A writer that is merely waiting for a core is back within the longer time, and with less a
  // flowing pipe would be cut into small blocks. After a pause, lines are likely to come one at a
  // time, and each answer is late by the shorter.
  const int pause_ms = flowing_ ? 30 : 1;
  flowing_ = false;
  while (last_ - first_ < count && !ended_) {
    if (!file_.is_ready_within(pause_ms)) return false;
    read_more(count);
  }
  flowing_ = true;
  return true;
}

std::string_view Input::peek_all() {
  if (file_.size() && !gzipped()) {
    buffer_.resize(std::max<std::size_t>(buffer_.size(), *file_.size() + least_read + padding));
  }
  return peek(SIZE_MAX);
}

void Input::exchange(std::vector<char>& storage) {
  const std::string_view rest = buffered();
  buffer_.swap(storage);
  buffer_.resize(std::max(buffer_.size(), rest.size() + padding));
  std::ranges::copy(rest, buffer_.begin());
  first_ = 0;
  last_ = rest.size();
}

double Input::share_consumed() const {
  const double waiting = unzip_ ? static_cast<double>(unzip_->waiting()) : 0.0;
  const double share = file_.share_read() - waiting / static_cast<double>(file_.size().value_or(1));
  return share * (1 - static_cast<double>(last_ - first_) / static_cast<double>(received_ + 1));
}

void Input::append(char byte) {
  spare().front() = byte;
  ++last_;
}

}  // namespace fitlet::data
