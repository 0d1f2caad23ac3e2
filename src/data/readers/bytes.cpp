#include "data/readers/bytes.hpp"

#include <algorithm>

#include "data/cell_kernels.hpp"
#include "linalg/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "data/readers/bytes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fitlet::data::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

std::size_t find_all(std::string_view text, std::array<char, 4> wanted, std::uint32_t* places) {
  const hn::CappedTag<std::uint8_t, 64> d;
  const auto* const bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  std::uint32_t* next = places;
  std::uint32_t at = 0;
  for (; at + 64 <= text.size(); at += 64) {
    std::uint64_t found = 0;
    for (std::size_t lane = 0; lane < 64; lane += hn::Lanes(d)) {
      const auto block = hn::LoadU(d, bytes + at + lane);
      const auto is = [&](char c) HWY_ATTR {
        return hn::Eq(block, hn::Set(d, static_cast<std::uint8_t>(c)));
      };
      std::uint64_t bits = 0;
      hn::StoreMaskBits(
          d, hn::Or(hn::Or(is(wanted[0]), is(wanted[1])), hn::Or(is(wanted[2]), is(wanted[3]))),
          reinterpret_cast<std::uint8_t*>(&bits));
      found |= bits << lane;
    }
#if HWY_TARGET == HWY_AVX3
    if (__builtin_popcountll(found) > 3) {
      const hn::ScalableTag<std::uint32_t> wide;
      for (std::uint32_t part = 0; part < 64; part += 16, found >>= 16) {
        const auto chosen = hn::LoadMaskBits(wide, reinterpret_cast<const std::uint8_t*>(&found));
        hn::StoreU(hn::Compress(hn::Iota(wide, 0) + hn::Set(wide, at + part), chosen), wide, next);
        next += hn::CountTrue(wide, chosen);
      }
      continue;
    }
    constexpr std::size_t group = 3;
#else
    constexpr std::size_t group = 6;
#endif
    // The builtins, unlike the functions of <bit>, are compiled for this target.
    // Writing a fixed number of places at a time spares most of the unpredictable branches.
    std::uint32_t* const end = next + __builtin_popcountll(found);
    do {
      for (std::size_t i = 0; i < group; ++i, found &= found - 1) {
        next[i] = at + static_cast<std::uint32_t>(__builtin_ctzll(found | std::uint64_t{1} << 63));
      }
    } while ((next += group) < end);
    next = end;
  }
  for (; at < text.size(); ++at) {
    if (std::ranges::count(wanted, text[at]) > 0) *next++ = at;
  }
  return static_cast<std::size_t>(next - places);
}

}  // namespace fitlet::data::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitlet::data {

// find_all() may write up to a vector of 16 places past those that it finds.
BytePlaces::BytePlaces(std::string_view text, std::array<char, 4> wanted)
    : all(std::make_unique_for_overwrite<std::uint32_t[]>(text.size() + 16)),
      count(FITLET_DISPATCH(find_all)(text, wanted, all.get())) {}

CellEnds::CellEnds(std::string_view text, std::array<char, 4> ends, char decimal)
    : BytePlaces(text, ends), numbers(std::make_unique_for_overwrite<double[]>(count)) {
  read_numbers(text, {all.get(), count}, decimal, numbers.get());
}

}  // namespace fitlet::data
#endif
