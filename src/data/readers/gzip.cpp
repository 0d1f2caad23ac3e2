#include "data/readers/gzip.hpp"

#include <isa-l/igzip_lib.h>

#include <algorithm>
#include <cstdint>

#include "fitlet/error.hpp"

namespace fitlet::data {
namespace {

/// Packed bytes to read at a time. With fewer, the system calls show; with more, they push the
/// unpacked ones out of the cache.
constexpr std::size_t packed_bytes = std::size_t{1} << 15;

/// ISA-L counts bytes in 32 bits.
constexpr std::size_t most_bytes = std::size_t{1} << 30;

}  // namespace

/// ISA-L's state within one gzip member: a header, the packed bytes and a checksum.
class Unzip::Member {
 public:
  void start() {
    isal_inflate_init(&state_);
    state_.crc_flag = ISAL_GZIP;
    header_ = {};
    in_header_ = true;
  }

  /// Goes as far as it can, and takes what it has used off the front of each span. Returns false if
  /// the bytes are damaged.
  bool inflate(std::span<char>& packed, std::span<char>& out) {
    state_.next_in = reinterpret_cast<std::uint8_t*>(packed.data());
    state_.avail_in = static_cast<std::uint32_t>(packed.size());
    state_.next_out = reinterpret_cast<std::uint8_t*>(out.data());
    state_.avail_out = static_cast<std::uint32_t>(out.size());
    // isal_inflate() would read the header too, but forgets its place there between calls.
    if (in_header_) {
      const int status = isal_read_gzip_header(&state_, &header_);
      if (status < ISAL_DECOMP_OK) return false;
      in_header_ = status != ISAL_DECOMP_OK;
    }
    if (!in_header_ && isal_inflate(&state_) < ISAL_DECOMP_OK) return false;
    packed = packed.last(state_.avail_in);
    out = out.last(state_.avail_out);
    return true;
  }

  [[nodiscard]] bool has_ended() const { return state_.block_state == ISAL_BLOCK_FINISH; }

 private:
  inflate_state state_{};
  isal_gzip_header header_{};
  bool in_header_ = true;
};

Unzip::Unzip(platform::InputFile& file, std::string_view head)
    : file_(file), storage_(head.begin(), head.end()), member_(std::make_unique<Member>()) {
  storage_.resize(std::max(head.size(), packed_bytes));
  packed_ = std::span(storage_).first(head.size());
}

Unzip::~Unzip() = default;

std::size_t Unzip::read(std::span<char> bytes) {
  const std::size_t wanted = std::min(bytes.size(), most_bytes);
  std::span<char> unfilled = bytes.first(wanted);
  while (true) {
    // A file may be several gzip members, one after another, and padded to a block with zeros.
    while (between_members_ && !packed_.empty() && packed_[0] == 0) packed_ = packed_.subspan(1);
    if (between_members_ && !packed_.empty()) member_->start();
    if (!between_members_ || !packed_.empty()) {
      if (!member_->inflate(packed_, unfilled)) {
        throw InvalidInput(file_.name() + ": the gzip data is damaged");
      }
      between_members_ = member_->has_ended();
    }
    if (unfilled.size() < wanted) return wanted - unfilled.size();
    if (!packed_.empty()) continue;
    packed_ = std::span(storage_).first(file_.read(storage_));
    if (packed_.empty() && between_members_) return 0;
    if (packed_.empty()) throw InvalidInput(file_.name() + ": the gzip data is cut short");
  }
}

}  // namespace fitlet::data
