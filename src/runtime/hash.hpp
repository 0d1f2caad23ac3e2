#pragma once

#include <bit>
#include <cstdint>

// Hashes that model files keep, and that therefore must not change.
namespace fitlet::runtime {

/// The finaliser of SplitMix64, in which every bit of the input changes half of the output's.
[[nodiscard]] inline std::uint64_t mixed(std::uint64_t hash, std::uint64_t word) {
  hash = (hash ^ word) + 0x9e3779b97f4a7c15;
  hash = (hash ^ (hash >> 30U)) * 0xbf58476d1ce4e5b9;
  hash = (hash ^ (hash >> 27U)) * 0x94d049bb133111eb;
  return hash ^ (hash >> 31U);
}

/// A list's hash is the sum of these. Zeros add nothing, so sparse and dense rows agree.
[[nodiscard]] inline std::uint64_t entry_hash(std::uint64_t index, double value) {
  return value == 0.0 ? 0 : mixed(index, std::rotl(std::bit_cast<std::uint64_t>(value), 32));
}

}  // namespace fitlet::runtime
