#pragma once

#include <cstdint>
#include <memory>
#include <span>

// What fitlet needs of a compression library. The build picks ISA-L or zlib to supply it.
namespace fitlet::platform {

/// Unpacks one gzip member.
class Inflater {
 public:
  enum class Status : std::uint8_t { going, ended, damaged };

  Inflater();
  ~Inflater();

  /// Goes as far as it can, and takes what it has used off the front of each. Both are below 4 GB.
  Status inflate(std::span<char>& packed, std::span<char>& room);
  /// Gets ready for another member.
  void restart();

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace fitlet::platform
