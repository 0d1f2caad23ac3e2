#include "compute/rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <type_traits>

#include "compute/targets.hpp"
#include "fitlet/error.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "compute/rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fitlet::compute::HWY_NAMESPACE {

// These loops are left to the compiler, which vectorises them for each target and element type.

template <class In>
HWY_INLINE std::int64_t count_invalid(In value) {
  if constexpr (std::is_integral_v<In>) return 0;
  return std::fabs(static_cast<double>(value)) <= largest_value ? 0 : 1;
}

template <class In, class Out>
bool load_typed(const In* start, const MatrixView& x, const double* HWY_RESTRICT shift,
                Out* HWY_RESTRICT out, std::size_t stride) {
  const auto rows = static_cast<std::ptrdiff_t>(x.rows());
  const auto columns = static_cast<std::ptrdiff_t>(x.columns());
  const auto out_stride = static_cast<std::ptrdiff_t>(stride);
  const std::ptrdiff_t row_stride = x.row_stride();
  const std::ptrdiff_t column_stride = x.column_stride();
  std::int64_t invalid = 0;
  if (column_stride == 1 && columns > 1) {
    constexpr auto line = static_cast<std::ptrdiff_t>(64 / sizeof(In));
    const std::ptrdiff_t ahead = rows * row_stride;
    for (std::ptrdiff_t row = 0; row < rows; ++row) {
      const In* in = start + row * row_stride;
      // Callers compute between short runs of rows, and the processor's own prefetching stops then.
      for (std::ptrdiff_t column = 0; column < columns; column += line)
        __builtin_prefetch(in + ahead + column, 0, 2);
      for (std::ptrdiff_t column = 0; column < columns; ++column) {
        invalid |= count_invalid(in[column]);
        out[row * out_stride + column] = static_cast<Out>(in[column] - shift[column]);
      }
    }
    return invalid == 0;
  }
  // Column-major input is read in runs short enough for their output lines to stay in cache.
  constexpr std::ptrdiff_t run = 64;
  for (std::ptrdiff_t first = 0; first < rows; first += run) {
    const std::ptrdiff_t last = std::min(rows, first + run);
    for (std::ptrdiff_t column = 0; column < columns; ++column) {
      const In* in = start + column * column_stride;
      for (std::ptrdiff_t row = first; row < last; ++row) {
        invalid |= count_invalid(in[row * row_stride]);
        out[row * out_stride + column] = static_cast<Out>(in[row * row_stride] - shift[column]);
      }
    }
  }
  return invalid == 0;
}

bool load_doubles(const MatrixView& x, const double* shift, double* out, std::size_t stride) {
  return x.visit_row(0, [&](auto* start) { return load_typed(start, x, shift, out, stride); });
}

bool load_floats(const MatrixView& x, const double* shift, float* out, std::size_t stride) {
  return x.visit_row(0, [&](auto* start) { return load_typed(start, x, shift, out, stride); });
}

template <class In>
bool valid_typed(const In* start, const MatrixView& x) {
  const bool by_row = x.column_stride() == 1 && x.columns() > 1;
  auto lines = static_cast<std::ptrdiff_t>(by_row ? x.rows() : x.columns());
  auto length = static_cast<std::ptrdiff_t>(by_row ? x.columns() : x.rows());
  const std::ptrdiff_t line_stride = by_row ? x.row_stride() : x.column_stride();
  const std::ptrdiff_t step = by_row ? 1 : x.row_stride();
  if (line_stride == length * step) {
    length *= lines;
    lines = 1;
  }
  std::int64_t invalid = 0;
  for (std::ptrdiff_t line = 0; line < lines; ++line) {
    const In* in = start + line * line_stride;
    if (step == 1) {
      for (std::ptrdiff_t i = 0; i < length; ++i) invalid |= count_invalid(in[i]);
    } else {
      for (std::ptrdiff_t i = 0; i < length; ++i) invalid |= count_invalid(in[i * step]);
    }
  }
  return invalid == 0;
}

bool all_valid(const MatrixView& x) {
  return x.visit_row(0, [&](auto* start) { return valid_typed(start, x); });
}

}  // namespace fitlet::compute::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitlet::compute {

bool load_rows(const MatrixView& x, const double* shift, double* out, std::size_t stride) {
  return FITLET_DISPATCH(load_doubles)(x, shift, out, stride);
}

bool load_rows(const MatrixView& x, const double* shift, float* out, std::size_t stride) {
  return FITLET_DISPATCH(load_floats)(x, shift, out, stride);
}

void refuse_value(std::string_view place, double value) {
  if (std::isfinite(value)) {
    throw InvalidInput(fmt::format("{} is {}, beyond the limit of +-{}; rescale the data", place,
                                   value, largest_value));
  }
  throw InvalidInput(fmt::format("{} is {}, expected a finite number", place,
                                 std::isnan(value) ? "NaN" : "infinity"));
}

void require_valid_values(const MatrixView& x, std::string_view name) {
  if (FITLET_DISPATCH(all_valid)(x)) return;
  for (std::size_t row = 0; row < x.rows(); ++row) {
    for (std::size_t column = 0; column < x.columns(); ++column) {
      const double value = x(row, column);
      if (std::fabs(value) <= largest_value) continue;
      const std::string place = x.rows() == 1      ? fmt::format("{}[{}]", name, column)
                                : x.columns() == 1 ? fmt::format("{}[{}]", name, row)
                                                   : fmt::format("{}[{}, {}]", name, row, column);
      refuse_value(place, value);
    }
  }
}

}  // namespace fitlet::compute
#endif
