#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "data/text.hpp"

namespace fitlet::data {

/// A float of 16 bits, as IEEE 754 lays it out.
struct Half {
  std::uint16_t bits;

  explicit operator double() const {
    const int exponent = (bits >> 10U) & 31;
    const int fraction = bits & 1023;
    const double beyond = fraction == 0 ? std::numeric_limits<double>::infinity() : no_number;
    const double size = exponent == 31  ? beyond
                        : exponent == 0 ? std::ldexp(fraction, -24)
                                        : std::ldexp(1024 + fraction, exponent - 25);
    return bits >> 15U != 0 ? -size : size;
  }
};

}  // namespace fitlet::data
