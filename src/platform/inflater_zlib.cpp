#include <zlib.h>

#include <new>

#include "platform/crc32.hpp"
#include "platform/inflater.hpp"

namespace fitlet::platform {

struct Inflater::State : z_stream {};

Inflater::Inflater() : state_(std::make_unique<State>()) {
  constexpr int gzip_only = 16;
  if (inflateInit2(state_.get(), MAX_WBITS + gzip_only) != Z_OK) throw std::bad_alloc();
}

Inflater::~Inflater() { inflateEnd(state_.get()); }

void Inflater::restart() { inflateReset(state_.get()); }

Inflater::Status Inflater::inflate(std::span<char>& packed, std::span<char>& room) {
  state_->next_in = reinterpret_cast<Bytef*>(packed.data());
  state_->avail_in = static_cast<uInt>(packed.size());
  state_->next_out = reinterpret_cast<Bytef*>(room.data());
  state_->avail_out = static_cast<uInt>(room.size());
  const int result = ::inflate(state_.get(), Z_NO_FLUSH);
  packed = packed.last(state_->avail_in);
  room = room.last(state_->avail_out);
  if (result == Z_MEM_ERROR) throw std::bad_alloc();
  if (result == Z_STREAM_END) return Status::ended;
  return result == Z_OK || result == Z_BUF_ERROR ? Status::going : Status::damaged;
}

std::uint32_t add_to_crc32(std::uint32_t crc, std::string_view bytes) {
  if (bytes.empty()) return crc;
  return static_cast<std::uint32_t>(
      crc32_z(crc, reinterpret_cast<const Bytef*>(bytes.data()), bytes.size()));
}

}  // namespace fitlet::platform
