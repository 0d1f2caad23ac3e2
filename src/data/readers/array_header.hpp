#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "data/readers/input.hpp"

namespace fitlet::data {

struct ArrayHeader {
  /// As in NumPy: b, i, u or f for numbers, S for bytes and U for UTF-32 text.
  char kind = 'u';
  std::size_t item_bytes = 1;
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<std::uint64_t> shape;
  /// Where in the file the values begin.
  std::size_t bytes = 0;
};

/// These consume the header.
[[nodiscard]] ArrayHeader read_idx_header(Input& input);
[[nodiscard]] ArrayHeader read_npy_header(Input& input);

}  // namespace fitlet::data
