#include <isa-l/crc.h>
#include <isa-l/igzip_lib.h>

#include "platform/crc32.hpp"
#include "platform/inflater.hpp"

namespace fitlet::platform {

struct Inflater::State : inflate_state {};

Inflater::Inflater() : state_(std::make_unique<State>()) { restart(); }

Inflater::~Inflater() = default;

void Inflater::restart() {
  isal_inflate_init(state_.get());
  state_->crc_flag = ISAL_GZIP;
}

Inflater::Status Inflater::inflate(std::span<char>& packed, std::span<char>& room) {
  state_->next_in = reinterpret_cast<std::uint8_t*>(packed.data());
  state_->avail_in = static_cast<std::uint32_t>(packed.size());
  state_->next_out = reinterpret_cast<std::uint8_t*>(room.data());
  state_->avail_out = static_cast<std::uint32_t>(room.size());
  // After an error its counts mean nothing.
  if (isal_inflate(state_.get()) < ISAL_DECOMP_OK) return Status::damaged;
  packed = packed.last(state_->avail_in);
  room = room.last(state_->avail_out);
  return state_->block_state == ISAL_BLOCK_FINISH ? Status::ended : Status::going;
}

std::uint32_t add_to_crc32(std::uint32_t crc, std::string_view bytes) {
  return crc32_gzip_refl(crc, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

}  // namespace fitlet::platform
