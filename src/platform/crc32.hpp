#pragma once

#include <isa-l/crc.h>

#include <cstdint>
#include <string_view>

namespace fitlet::platform {

/// Continues the CRC-32 of gzip, which starts at 0.
[[nodiscard]] inline std::uint32_t add_to_crc32(std::uint32_t crc, std::string_view bytes) {
  return crc32_gzip_refl(crc, reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size());
}

}  // namespace fitlet::platform
