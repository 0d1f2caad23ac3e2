#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "fitlet/libsvm_rows.hpp"
#include "fitlet/matrix.hpp"

namespace fitlet::data {

/// For rows of a precomputed kernel, "0:serial 1:K(x, x1) 2:K(x, x2) ...": their serial numbers.
[[nodiscard]] std::vector<std::int64_t> serial_numbers(const LibsvmRows& rows);

/// For such rows: the values against the training rows with these serial numbers.
[[nodiscard]] Matrix kernel_values(const LibsvmRows& rows, std::span<const std::int64_t> serials);

}  // namespace fitlet::data
