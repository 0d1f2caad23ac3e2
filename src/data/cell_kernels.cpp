#include "data/cell_kernels.hpp"

#include <algorithm>
#include <cstring>
#include <limits>
#include <memory>

#include "linalg/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "data/cell_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "linalg/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace fitlet::data::HWY_NAMESPACE {

using namespace linalg::HWY_NAMESPACE;

constexpr double not_read = std::numeric_limits<double>::quiet_NaN();

#if HWY_TARGET == HWY_AVX2 || HWY_TARGET == HWY_AVX3

// A lane has eight characters of a cell, the last in its top byte.
using U64 = hn::RebindToUnsigned<F64>;
using Lanes = hn::Vec<U64>;
constexpr U64 u64;
constexpr hn::RebindToSigned<U64> i64;
constexpr hn::Rebind<std::uint32_t, U64> narrow;
constexpr hn::Repartition<std::uint32_t, U64> u32;
constexpr hn::Repartition<std::uint16_t, U64> u16;
constexpr hn::Repartition<std::uint8_t, U64> u8;

HWY_INLINE Lanes all(std::uint64_t value) { return hn::Set(u64, value); }

struct Digits {
  /// 0 to 9 in each byte. Those before a decimal mark have moved up into its place.
  Lanes bytes;
  /// 1 in the byte of the mark.
  Lanes mark;
  /// 1 in the byte of a minus sign.
  Lanes minus;
  /// Not zero if there is anything else but digits.
  Lanes wrong;
};

/// Of the top `size` bytes of `text`. They start the cell unless there are more than 8.
HWY_INLINE Digits digits_in(Lanes text, Lanes size, char decimal) {
  const Lanes half =
      hn::ShiftLeft<2>(hn::BitCast(u64, hn::Min(hn::BitCast(u32, size), hn::Set(u32, 8))));
  const Lanes outside = all(~0ULL) >> half >> half;
  const auto bytes = hn::BitCast(u8, hn::AndNot(outside, hn::Xor(text, all(0x3030303030303030))));
  const auto find = [&](char c) HWY_ATTR {
    const auto wanted = hn::Set(u8, static_cast<std::uint8_t>(c ^ '0'));
    return hn::BitCast(u64, hn::IfThenElseZero(bytes == wanted, hn::Set(u8, 1)));
  };
  const Lanes mark = find(decimal);
  const Lanes starts_here = hn::BitCast(u64, hn::BroadcastSignBit(hn::BitCast(i64, size - all(9))));
  const Lanes minus = hn::And(hn::And(find('-'), outside + all(1)), starts_here);
  const auto digits =
      hn::IfThenElseZero(hn::BitCast(u8, hn::Or(mark, minus)) == hn::Zero(u8), bytes);
  const Lanes before = hn::IfThenZeroElse(mark == all(0), mark - all(1));
  const Lanes word = hn::BitCast(u64, digits);
  return {
      hn::Or(hn::ShiftLeft<8>(hn::And(word, before)), hn::AndNot(before, word)), mark, minus,
      hn::Or(hn::BitCast(u64, hn::SaturatedSub(digits, hn::Set(u8, 9))), hn::And(mark, before))};
}

HWY_INLINE Lanes times(Lanes small, std::uint32_t factor) {
  return hn::MulEven(hn::BitCast(u32, small), hn::Set(u32, factor));
}

/// Joins neighbours: digits to pairs, pairs to fours, fours to the whole.
HWY_INLINE Lanes value_of(Lanes digits) {
  const auto pairs = hn::ShiftRight<8>(hn::BitCast(u16, digits) * hn::Set(u16, 10 << 8 | 1));
  const Lanes fours =
      hn::BitCast(u64, hn::ShiftRight<16>(hn::BitCast(u32, pairs) * hn::Set(u32, 100 << 16 | 1)));
  return times(fours, 10'000) + hn::ShiftRight<32>(fours);
}

HWY_INLINE VecF64 times_if(VecF64 value, Lanes condition, double factor) {
  return hn::IfThenElse(hn::RebindMask(f64, condition == all(0)), value,
                        value * hn::Set(f64, factor));
}

HWY_INLINE Lanes one_if(Lanes condition) { return hn::IfThenZeroElse(condition == all(0), all(1)); }

constexpr std::size_t batch = 64;

/// Reads the `batch` cells that end at ends[0], ends[1], ...
template <bool TwoWords>
HWY_INLINE void read_batch(const char* text, const std::uint32_t* ends, char decimal,
                           double* values) {
  HWY_ALIGN std::uint64_t lows[batch];
  HWY_ALIGN std::uint64_t highs[batch];
  FITLET_UNROLL
  for (std::size_t at = 0; at < batch; ++at) {
    std::memcpy(&lows[at], text + ends[at] - 8, 8);
    if constexpr (TwoWords) std::memcpy(&highs[at], text + ends[at] - 16, 8);
  }
  for (std::size_t at = 0; at < batch; at += f64_lanes) {
    const Lanes size =
        hn::PromoteTo(u64, hn::LoadU(narrow, ends + at) - hn::LoadU(narrow, ends + at - 1)) -
        all(1);
    const Digits low = digits_in(hn::Load(u64, lows + at), size, decimal);
    Lanes mantissa;
    Lanes mark = low.mark;
    Lanes minus = low.minus;
    Lanes wrong = low.wrong;
    VecF64 divisor = hn::Set(f64, 1.0);
    if constexpr (TwoWords) {
      const auto more = hn::Max(hn::BitCast(i64, size - all(8)), hn::Zero(i64));
      const Digits high = digits_in(hn::Load(u64, highs + at), hn::BitCast(u64, more), decimal);
      // A mark in the low word leaves its first byte free, and all of the high word moves up.
      const auto stays = low.mark == all(0);
      const Lanes carried = hn::IfThenZeroElse(stays, hn::ShiftRight<56>(high.bytes));
      const Lanes rest = hn::IfThenElse(stays, high.bytes, hn::ShiftLeft<8>(high.bytes));
      mantissa = times(value_of(rest), 100'000'000) + value_of(hn::Or(low.bytes, carried));
      mark = hn::Or(mark, high.mark);
      minus = hn::Or(minus, high.minus);
      const Lanes too_long = hn::Or(hn::ShiftRight<4>(size - all(1)), hn::ShiftRight<52>(mantissa));
      wrong =
          hn::Or(hn::Or(wrong, too_long), hn::Or(high.wrong, hn::IfThenZeroElse(stays, high.mark)));
      divisor = times_if(divisor, high.mark, 1e8);
    } else {
      mantissa = value_of(low.bytes);
    }
    // The masks pick the bytes whose distance from the top has bit 0, 1 and 2.
    divisor = times_if(divisor, hn::And(mark, all(0x0001000100010001)), 1e1);
    divisor = times_if(divisor, hn::And(mark, all(0x0000010100000101)), 1e2);
    divisor = times_if(divisor, hn::And(mark, all(0x0000000001010101)), 1e4);
    // Both operands are exact, so the quotient is rounded once.
    const VecF64 shift = hn::Set(f64, 0x1p52);
    const VecF64 value = (hn::Or(hn::BitCast(f64, mantissa), shift) - shift) / divisor;
    const Lanes sign = hn::ShiftLeft<63>(one_if(minus));
    const auto read = hn::AndNot(size == one_if(mark) + one_if(minus), wrong == all(0));
    hn::StoreU(hn::IfThenElse(hn::RebindMask(f64, read), hn::Or(value, hn::BitCast(f64, sign)),
                              hn::Set(f64, not_read)),
               f64, values + at);
  }
}

void read_short(const char* text, std::span<const std::uint32_t> ends, char decimal,
                double* values) {
  // The first cells do not have 16 bytes to end with.
  std::size_t first = 1;
  while (first < ends.size() && ends[first] < 16) ++first;
  if (first + batch > ends.size()) first = ends.size();
  std::fill_n(values, first, not_read);
  for (std::size_t next = first; next < ends.size(); next += batch) {
    const std::size_t at = std::min(next, ends.size() - batch);
    std::uint32_t longest = 0;
    for (std::size_t k = at; k < at + batch; ++k)
      longest = std::max(longest, ends[k] - ends[k - 1]);
    longest <= 9 ? read_batch<false>(text, &ends[at], decimal, values + at)
                 : read_batch<true>(text, &ends[at], decimal, values + at);
  }
}

#else

void read_short(const char* /*text*/, std::span<const std::uint32_t> ends, char /*decimal*/,
                double* values) {
  std::fill_n(values, ends.size(), not_read);
}

#endif

void add_by_column(const double* values, std::span<const std::size_t> starts,
                   std::span<double> sums, std::span<double> counts) {
  for (std::size_t column = 0; column < sums.size(); column += f64_lanes) {
    const std::size_t width = std::min(f64_lanes, sums.size() - column);
    VecF64 sum = load_first(&sums[column], width);
    VecF64 count = load_first(&counts[column], width);
    for (const std::size_t start : starts) {
      const double* const row = values + start + column;
      const VecF64 value = width == f64_lanes ? hn::LoadU(f64, row) : load_first(row, width);
      sum += hn::IfThenZeroElse(hn::IsNaN(value), value);
      count += hn::IfThenZeroElse(hn::IsNaN(value), hn::Set(f64, 1.0));
    }
    HWY_ALIGN double lanes[f64_lanes];
    hn::Store(sum, f64, lanes);
    std::copy_n(lanes, width, &sums[column]);
    hn::Store(count, f64, lanes);
    std::copy_n(lanes, width, &counts[column]);
  }
}

}  // namespace fitlet::data::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitlet::data {

void read_short_numbers(std::string_view text, std::span<const std::uint32_t> ends, char decimal,
                        double* values) {
  FITLET_DISPATCH(read_short)(std::to_address(text.begin()), ends, decimal, values);
}

void add_columns(const double* values, std::span<const std::size_t> starts, std::span<double> sums,
                 std::span<double> counts) {
  FITLET_DISPATCH(add_by_column)(values, starts, sums, counts);
}

}  // namespace fitlet::data
#endif
