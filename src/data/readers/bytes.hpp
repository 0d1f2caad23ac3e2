#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string_view>

namespace fitlet::data {

/// The places in a text of all bytes that are one of four, and the first that has not been passed.
struct BytePlaces {
  BytePlaces(std::string_view text, std::array<char, 4> wanted);
  void skip_to(std::size_t place) {
    while (next < count && all[next] < place) ++next;
  }

  std::unique_ptr<std::uint32_t[]> all;
  std::size_t count;
  std::size_t next = 0;
};

/// The ends of the cells of a text, and their numbers as read_numbers() gives them.
struct CellEnds : BytePlaces {
  CellEnds(std::string_view text, std::array<char, 4> ends, char decimal);

  std::unique_ptr<double[]> numbers;
};

}  // namespace fitlet::data
