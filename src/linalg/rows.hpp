#pragma once

#include <cstddef>
#include <span>
#include <string_view>

#include "fitlet/matrix.hpp"
#include "runtime/context.hpp"

namespace fitlet::linalg {

/// Beyond this, a sum of squares could overflow.
inline constexpr double largest_value = 1e100;

/// Writes each row of `x`, less `shift`, to `out`, `stride` values apart. The subtraction is in
/// float64. Returns false if a value is NaN or beyond +-largest_value.
bool load_rows(const MatrixView& x, const double* shift, double* out, std::size_t stride);
bool load_rows(const MatrixView& x, const double* shift, float* out, std::size_t stride);

/// Throws the InvalidInput for a value that is NaN or beyond +-largest_value.
[[noreturn]] void refuse_value(std::string_view place, double value);

[[nodiscard]] bool valid_values(const MatrixView& x);
[[nodiscard]] bool all_finite(std::span<const double> values);

/// Throws InvalidInput that names the first value that is NaN or beyond +-largest_value, if any.
void require_valid_values(const MatrixView& x, std::string_view name,
                          const runtime::Context& context = {});

}  // namespace fitlet::linalg
