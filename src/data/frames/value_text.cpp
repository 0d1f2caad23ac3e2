#include "data/frames/value_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstring>
#include <limits>
#include <span>

namespace fitlet::data {

std::string decimal_text(const char* integer, const ValueType& type) {
  std::array<std::uint32_t, 8> storage{};
  const std::span limbs(storage.data(), type.bytes / sizeof(std::uint32_t));
  std::memcpy(limbs.data(), integer, type.bytes);
  const bool negative = limbs.back() >> 31 != 0;
  if (negative) {
    // In two's complement, -x is ~x + 1.
    std::uint64_t carry = 1;
    for (std::uint32_t& limb : limbs) {
      carry += static_cast<std::uint32_t>(~limb);
      limb = static_cast<std::uint32_t>(carry);
      carry >>= 32;
    }
  }
  // Each long division by 10^9 gives the next nine digits from the right.
  constexpr std::uint64_t nine_digits = 1'000'000'000;
  std::string digits;
  for (bool more = true; more;) {
    std::uint64_t remainder = 0;
    for (std::size_t i = limbs.size(); i-- > 0;) {
      remainder = remainder << 32 | limbs[i];
      limbs[i] = static_cast<std::uint32_t>(remainder / nine_digits);
      remainder %= nine_digits;
    }
    more = std::ranges::any_of(limbs, [](std::uint32_t limb) { return limb != 0; });
    digits.insert(0, fmt::format("{:0{}}", remainder, more ? 9 : 1));
  }
  constexpr std::size_t most_places = 76;  // The digits of Arrow's widest decimal.
  const auto places = static_cast<std::size_t>(type.scale);
  if (type.scale > 0 && places <= most_places &&
      digits.find_last_not_of('0') + 1 > std::numeric_limits<double>::digits10) {
    digits = fmt::format("{:0>{}}", digits, places + 1);
    digits.insert(digits.size() - places, 1, '.');
  } else if (type.scale != 0) {
    digits += fmt::format("e{:+}", -std::int64_t{type.scale});
  }
  return negative ? '-' + digits : digits;
}

std::string time_text(std::int64_t ticks, const ValueType& type) {
  std::int64_t day = ticks / type.ticks_per_day;
  std::int64_t since_midnight = ticks % type.ticks_per_day;
  if (since_midnight < 0) {
    --day;
    since_midnight += type.ticks_per_day;
  }
  std::string text;
  if (type.storage == Storage::date) {
    const std::chrono::year_month_day date{std::chrono::sys_days(std::chrono::days(day))};
    text = fmt::format("{:04}-{:02}-{:02}", static_cast<int>(date.year()),
                       static_cast<unsigned>(date.month()), static_cast<unsigned>(date.day()));
    if (since_midnight == 0) return text;
    text += ' ';
  }
  const std::int64_t per_second = type.ticks_per_day / 86'400;
  const std::int64_t second = since_midnight / per_second;
  text += fmt::format("{:02}:{:02}:{:02}", second / 3600, second / 60 % 60, second % 60);
  if (const std::int64_t rest = since_midnight % per_second; rest != 0) {
    text += fmt::format(".{:09}", rest * (1'000'000'000 / per_second));
    text.erase(text.find_last_not_of('0') + 1);
  }
  return text;
}

}  // namespace fitlet::data
