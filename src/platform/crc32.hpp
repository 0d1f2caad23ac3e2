#pragma once

#include <cstdint>
#include <string_view>

// The compression library supplies it, beside the Inflater.
namespace fitlet::platform {

/// Continues the CRC-32 of gzip, which starts at 0.
[[nodiscard]] std::uint32_t add_to_crc32(std::uint32_t crc, std::string_view bytes);

}  // namespace fitlet::platform
