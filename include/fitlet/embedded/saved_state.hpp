#pragma once

// The bytes of a learner's save(): a mark, the version, the learner's kind and the length of it
// all; then the learner's shape and numbers; then the CRC-32 of gzip over all before it. Every
// number has its lowest byte first. docs/model-format.md lists the fields.

#include "language.hpp"
#include "reals.hpp"
#include "status.hpp"

namespace fitlet {
namespace embedded {

enum class SavedKind : uint8_t { float_ridge = 1, double_ridge = 2, fixed_svm = 3 };

/// "FTLT"
constexpr uint32_t saved_mark = UINT32_C(0x544C5446);
constexpr uint16_t saved_version = 1;
constexpr size_t saved_header_bytes = 12;
/// The header and the checksum.
constexpr size_t saved_frame_bytes = saved_header_bytes + 4;

inline uint32_t add_to_checksum(uint32_t checksum, uint8_t byte) {
  checksum = ~checksum ^ byte;
  for (int bit = 0; bit < 8; ++bit) {
    checksum = (checksum >> 1) ^ ((checksum & 1) != 0 ? UINT32_C(0xEDB88320) : 0);
  }
  return ~checksum;
}

/// `Bytes` is anything that takes bytes[i] = byte.
template <class Bytes>
class StateWriter {
 public:
  StateWriter(Bytes& bytes, SavedKind kind, size_t length) : bytes_(bytes) {
    integer(saved_mark);
    integer(saved_version);
    integer(static_cast<uint16_t>(kind));
    integer(static_cast<uint32_t>(length));
  }

  template <class Integer>
  void integer(Integer value) {
    for (size_t k = 0; k < sizeof value; ++k) {
      const auto byte = static_cast<uint8_t>(value >> (8 * k));
      checksum_ = add_to_checksum(checksum_, byte);
      bytes_[at_++] = byte;
    }
  }
  template <class Real>
  void real(Real value) {
    decltype(size_bits(value)) bits = 0;
    fitlet_copy_bytes(&bits, &value, sizeof bits);
    integer(bits);
  }

  void finish() { integer(checksum_); }

 private:
  Bytes& bytes_;
  size_t at_ = 0;
  uint32_t checksum_ = 0;
};

/// `Bytes` is anything whose bytes[i] is a byte. It is checked whole before any field is read.
template <class Bytes>
class StateReader {
 public:
  /// What follows the state within `size`, such as the rest of a flash page, is ignored.
  StateReader(Bytes& bytes, size_t size) : bytes_(bytes) {
    if (size < saved_frame_bytes || take<uint32_t>() != saved_mark) return;
    const auto version = take<uint16_t>();
    kind_ = take<uint16_t>();
    const auto length = take<uint32_t>();
    if (length < saved_frame_bytes || length > size) return;
    length_ = static_cast<size_t>(length);
    uint32_t checksum = 0;
    for (at_ = 0; at_ < length_ - sizeof checksum;) {
      checksum = add_to_checksum(checksum, take<uint8_t>());
    }
    if (take<uint32_t>() != checksum) return;
    at_ = saved_header_bytes;
    status_ = version == saved_version ? Status::ok : Status::bad_version;
  }

  /// Ok, bad_state or bad_version. Nothing else may be used unless it is ok.
  Status status() const { return status_; }
  bool is(SavedKind kind) const { return kind_ == static_cast<uint16_t>(kind); }
  /// The caller checks that this holds the fields that it takes.
  size_t length() const { return length_; }

  template <class Integer>
  Integer take() {
    uint64_t value = 0;
    for (size_t k = sizeof(Integer); k-- > 0;) {
      value = value << 8 | static_cast<uint8_t>(bytes_[at_ + k]);
    }
    at_ += sizeof(Integer);
    return static_cast<Integer>(value);
  }
  template <class Integer>
  void integer(Integer& value) {
    value = take<Integer>();
  }
  template <class Real>
  void real(Real& value) {
    const auto bits = take<decltype(size_bits(value))>();
    fitlet_copy_bytes(&value, &bits, sizeof bits);
  }

 private:
  Bytes& bytes_;
  size_t at_ = 0;
  size_t length_ = 0;
  uint16_t kind_ = 0;
  Status status_ = Status::bad_state;
};

}  // namespace embedded
}  // namespace fitlet
