#include "data/cell_kernels.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>
#include <memory>

#include "fitlet/text.hpp"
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

/// The cells that are read alike. With fewer, choosing how takes a large part of the time; with
/// more, one long cell slows many short ones.
constexpr std::size_t batch = 64;

/// The powers of ten that a double holds exactly.
constexpr std::array<double, 23> powers_of_ten = [] {
  std::array<double, 23> powers{1};
  for (std::size_t k = 1; k < powers.size(); ++k) powers[k] = powers[k - 1] * 10;
  return powers;
}();

/// The size of an exponent such as e-05 that ends just before `end`; -1 if there is none.
HWY_INLINE int exponent_before(const char* end) {
  const unsigned tens = static_cast<unsigned char>(end[-2]) - unsigned{'0'};
  const unsigned ones = static_cast<unsigned char>(end[-1]) - unsigned{'0'};
  const bool found = (end[-4] | ' ') == 'e' && (int{end[-3] == '-'} | int{end[-3] == '+'}) != 0 &&
                     tens <= 9 && ones <= 9 && 10 * tens + ones < powers_of_ten.size();
  return found ? static_cast<int>(10 * tens + ones) : -1;
}

/// (high * scale + low) / divisor, correctly rounded, for integers that are each exact and a
/// numerator that need not be. NaN if that is too near the middle between two doubles to tell.
HWY_INLINE VecF64 divide_long(VecF64 high, VecF64 scale, VecF64 low, VecF64 divisor) {
  // A fused multiply-add gives the exact error of a product, and the remainder of a quotient.
  const VecF64 numerator = hn::MulAdd(high, scale, low);
  const VecF64 error = hn::MulSub(high, scale, numerator) + low;
  const VecF64 quotient = numerator / divisor;
  const VecF64 correction = (hn::NegMulAdd(quotient, divisor, numerator) + error) / divisor;
  // The correction is off by less than 2^-51 of itself, so the true value lies between these two.
  const VecF64 one_end = hn::MulAdd(correction, hn::Set(f64, 1 - 0x1p-48), quotient);
  const VecF64 other_end = hn::MulAdd(correction, hn::Set(f64, 1 + 0x1p-48), quotient);
  return hn::IfThenElse(one_end == other_end, one_end, hn::Set(f64, not_read));
}

/// Reads the `batch` cells that end at ends[0], ends[1], ..., from their last `Words` times eight
/// characters. Only with three words may they have an exponent, or more than 15 digits.
template <int Words>
HWY_NOINLINE void read_batch(const char* text, const std::uint32_t* ends, char decimal,
                             double* values) {
  HWY_ALIGN std::uint64_t words[Words][batch];
  HWY_ALIGN std::uint32_t exponent_sizes[batch];
  // The value is divided by the first and multiplied by the second, for its exponent.
  HWY_ALIGN double shrink[batch];
  HWY_ALIGN double grow[batch];
  FITLET_UNROLL
  for (std::size_t at = 0; at < batch; ++at) {
    const char* end = text + ends[at];
    if constexpr (Words == 3) {
      shrink[at] = grow[at] = 1;
      exponent_sizes[at] = 0;
      if (const int exponent = exponent_before(end);
          exponent >= 0 && ends[at] - *(ends + at - 1) > 5) {
        const int negative = end[-3] == '-' ? 1 : 0;
        shrink[at] = powers_of_ten[exponent * negative];
        grow[at] = powers_of_ten[exponent * (1 - negative)];
        exponent_sizes[at] = 4;
        end -= 4;
      }
    }
    for (int word = 0; word < Words; ++word) std::memcpy(&words[word][at], end - 8 * (word + 1), 8);
  }
  for (std::size_t at = 0; at < batch; at += f64_lanes) {
    auto step = hn::LoadU(narrow, ends + at) - hn::LoadU(narrow, ends + at - 1);
    if constexpr (Words == 3) step = step - hn::Load(narrow, exponent_sizes + at);
    const Lanes size = hn::PromoteTo(u64, step) - all(1);
    // The digits are high * scale + low, where low is the last word, and the value is that over
    // the divisor.
    VecF64 high = hn::Zero(f64);
    VecF64 scale = hn::Zero(f64);
    VecF64 low = hn::Zero(f64);
    VecF64 divisor = hn::Set(f64, 1.0);
    Lanes mark = all(0);
    Lanes minus = all(0);
    Lanes wrong = all(0);
    FITLET_UNROLL
    for (int word = Words - 1; word >= 0; --word) {
      const auto left = hn::BitCast(i64, size - all(8 * word));
      const Digits digits =
          digits_in(hn::Load(u64, words[word] + at),
                    word == 0 ? size : hn::BitCast(u64, hn::Max(left, hn::Zero(i64))), decimal);
      const auto no_mark = digits.mark == all(0);
      high = word == Words - 2 ? low : hn::MulAdd(high, scale, low);
      scale = hn::IfThenElse(hn::RebindMask(f64, no_mark), hn::Set(f64, 1e8), hn::Set(f64, 1e7));
      // A small integer, placed in the last bits of 2^52, converts by one subtraction.
      const VecF64 shift = hn::Set(f64, 0x1p52);
      low = hn::Or(hn::BitCast(f64, value_of(digits.bytes)), shift) - shift;
      if (word > 0) divisor = times_if(divisor, digits.mark, powers_of_ten[8 * word]);
      wrong = hn::Or(wrong, digits.wrong);
      if (word < Words - 1) wrong = hn::Or(wrong, hn::IfThenZeroElse(no_mark, mark));
      mark = hn::Or(mark, digits.mark);
      minus = hn::Or(minus, digits.minus);
    }
    // The masks pick the bytes whose distance from the top has bit 0, 1 and 2.
    divisor = times_if(divisor, hn::And(mark, all(0x0001000100010001)), 1e1);
    divisor = times_if(divisor, hn::And(mark, all(0x0000010100000101)), 1e2);
    divisor = times_if(divisor, hn::And(mark, all(0x0000000001010101)), 1e4);

    auto read =
        hn::RebindMask(f64, hn::AndNot(size == one_if(mark) + one_if(minus), wrong == all(0)));
    if constexpr (Words > 1) {
      read =
          hn::And(read, hn::RebindMask(f64, hn::BitCast(i64, size) < hn::Set(i64, 8 * Words + 1)));
    }
    VecF64 value = low;
    if constexpr (Words == 3) {
      divisor = divisor * hn::Load(f64, shrink + at);
      read = hn::And(
          read, hn::And(high < hn::Set(f64, 1e15), divisor <= hn::Set(f64, powers_of_ten.back())));
      divisor = divisor / hn::Load(f64, grow + at);
      read = hn::And(read, divisor >= hn::Set(f64, 1.0));
      value = divide_long(high, scale, low, divisor);
    } else {
      if constexpr (Words == 2) {
        value = hn::MulAdd(high, scale, low);
        read = hn::And(read, value < hn::Set(f64, exact_integer_limit));
      }
      // Both operands are exact, so the quotient is rounded once.
      value = value / divisor;
    }
    const VecF64 sign = hn::BitCast(f64, hn::ShiftLeft<63>(one_if(minus)));
    hn::StoreU(hn::IfThenElse(read, hn::Or(value, sign), hn::Set(f64, not_read)), f64, values + at);
  }
}

void read_all(const char* text, std::span<const std::uint32_t> ends, char decimal, double* values) {
  // The first cells do not have three words and an exponent to end with.
  std::size_t first = 1;
  while (first < ends.size() && ends[first] < 28) ++first;
  if (first + batch > ends.size()) first = ends.size();
  std::fill_n(values, first, not_read);
  for (std::size_t next = first; next < ends.size(); next += batch) {
    const std::size_t at = std::min(next, ends.size() - batch);
    const auto count_longer = [&](std::uint32_t size) {
      std::uint32_t count = 0;
      for (std::size_t k = at; k < at + batch; ++k)
        count += ends[k] - ends[k - 1] > size + 1 ? 1 : 0;
      return count;
    };
    // A few long cells are likelier texts than numbers, and not worth slowing the others for.
    if (count_longer(8) == 0) {
      read_batch<1>(text, &ends[at], decimal, values + at);
    } else if (count_longer(16) <= batch / 4 && exponent_before(text + ends[at]) < 0) {
      read_batch<2>(text, &ends[at], decimal, values + at);
    } else {
      read_batch<3>(text, &ends[at], decimal, values + at);
    }
  }
}

#else

void read_all(const char* /*text*/, std::span<const std::uint32_t> ends, char /*decimal*/,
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

void read_numbers(std::string_view text, std::span<const std::uint32_t> ends, char decimal,
                  double* values) {
  FITLET_DISPATCH(read_all)(std::to_address(text.begin()), ends, decimal, values);
}

void add_columns(const double* values, std::span<const std::size_t> starts, std::span<double> sums,
                 std::span<double> counts) {
  FITLET_DISPATCH(add_by_column)(values, starts, sums, counts);
}

}  // namespace fitlet::data
#endif
