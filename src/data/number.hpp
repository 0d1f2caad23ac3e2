#pragma once

#include <fast_float/fast_float.h>

#include <cmath>
#include <system_error>

#include "linalg/rows.hpp"

namespace fitlet::data {

/// Reads a decimal number, correctly rounded, from the start of [first, last). Returns its end, or
/// null if there is none or it is beyond what the learners take. It is inline for the readers'
/// inner loops; other code calls to_number().
[[gnu::always_inline]] inline const char* scan_number(const char* first, const char* last,
                                                      char decimal, double& value) {
  if (last - first > 1 && *first == '+' && first[1] != '-') ++first;
  const auto [end, error] = fast_float::from_chars_advanced(
      first, last, value, fast_float::parse_options(fast_float::chars_format::general, decimal));
  // A number that is out of a double's range has been rounded to 0 or to infinity.
  return error != std::errc::invalid_argument && std::fabs(value) <= linalg::largest_value
             ? end
             : nullptr;
}

}  // namespace fitlet::data
