#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace fitlet::data {

/// find_bytes() may write this many places past those that it finds.
inline constexpr std::size_t spare_places = 16;

/// Writes the place of each byte of `text` that is one of `wanted`, and returns how many there are.
std::size_t find_bytes(std::string_view text, std::array<char, 4> wanted, std::uint32_t* places);

}  // namespace fitlet::data
