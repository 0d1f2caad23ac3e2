#include "data/readers/input.hpp"

#include <algorithm>
#include <cstring>

namespace fitlet::data {
namespace {

constexpr std::size_t least_room = std::size_t{1} << 14;

}  // namespace

Input::Input(platform::InputFile& file) : file_(file) {
  if (peek(1).starts_with('\x1f') && peek(2).starts_with("\x1f\x8b")) {
    unzip_ = std::make_unique<Unzip>(file, buffered());
    first_ = last_;
    received_ = 0;
  }
}

Input::Input(Input&& other) noexcept = default;
Input::~Input() = default;

std::span<char> Input::room() {
  if (buffer_.size() - last_ < least_room + padding && first_ > 0) {
    std::memmove(buffer_.data(), buffer_.data() + first_, last_ - first_);
    last_ -= first_;
    first_ = 0;
  }
  if (buffer_.size() - last_ < least_room + padding) {
    buffer_.resize(last_ + std::max(last_, least_room) + padding);
  }
  return std::span(buffer_).subspan(last_, buffer_.size() - last_ - padding);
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

std::string_view Input::peek_all() {
  if (file_.size() && !gzipped()) {
    buffer_.resize(std::max<std::size_t>(buffer_.size(), *file_.size() + least_room + padding));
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
  room().front() = byte;
  ++last_;
}

}  // namespace fitlet::data
