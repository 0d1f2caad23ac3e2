#pragma once

#include <fast_float/fast_float.h>

#include <bit>
#include <cstdint>

#include "linalg/rows.hpp"

namespace fitlet::data {

/// Reads a decimal number, correctly rounded, from the start of [first, last). Returns its end, or
/// null if there is none or it is beyond what the learners take. It is inline for the readers'
/// inner loops; other code calls to_number().
[[gnu::always_inline]] inline const char* scan_number(const char* first, const char* last,
                                                      char decimal, double& value) {
  if (first == last) return nullptr;
  // Signs are as good as random, so they are taken here, without a branch.
  const auto negative = static_cast<std::uint64_t>(*first == '-');
  first += negative | static_cast<std::uint64_t>(*first == '+');
  double size = -1.0;
  const fast_float::parse_options options(fast_float::chars_format::general, decimal);
  const char* const end = fast_float::from_chars_advanced(first, last, size, options).ptr;
  // As integers, every negative size and NaN is above the limit: that is no number, or a second
  // sign. A number that is out of a double's range has been rounded to 0 or to infinity.
  const auto bits = std::bit_cast<std::uint64_t>(size);
  value = std::bit_cast<double>(bits | negative << 63);
  return bits <= std::bit_cast<std::uint64_t>(linalg::largest_value) ? end : nullptr;
}

}  // namespace fitlet::data
