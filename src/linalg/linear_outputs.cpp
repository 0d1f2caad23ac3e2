#include "linalg/linear_outputs.hpp"

#include <algorithm>
#include <type_traits>
#include <vector>

#include "linalg/rows.hpp"
#include "linalg/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "linalg/linear_outputs.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "linalg/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace fitlet::linalg::HWY_NAMESPACE {

// Values are checked through the sum of their squares, which takes one step each and keeps a NaN.
constexpr double largest_squares = largest_value * largest_value;

/// Maps as many rows as a vector has lanes to Count outputs. It reads up to a vector past each row.
template <std::size_t Count, bool Check, class In>
HWY_INLINE void map_tile(const In* x, std::ptrdiff_t stride, std::size_t columns,
                         const LinearMap& map, std::size_t first, const Block& out,
                         VecF64& squares) {
  const std::size_t width = runtime::padded(columns);
  VecF64 sums[Count][f64_lanes];
  VecF64 odd_squares = hn::Zero(f64);
  VecF64 even_squares = hn::Zero(f64);
  FITLET_UNROLL
  for (std::size_t k = 0; k < Count * f64_lanes; ++k)
    sums[k / f64_lanes][k % f64_lanes] = hn::Zero(f64);
  const auto add_columns = [&](std::size_t j, auto whole) HWY_ATTR {
    const VecF64 shift = hn::Load(f64, map.shift + j);
    FITLET_UNROLL
    for (std::size_t i = 0; i < f64_lanes; ++i) {
      const In* const at = x + static_cast<std::ptrdiff_t>(i) * stride + j;
      VecF64 values = load_wide(at);
      if constexpr (!whole) values = hn::IfThenElseZero(hn::FirstN(f64, columns - j), values);
      if constexpr (Check) {
        // Two tiles ahead: nearer comes too late, and farther is evicted before it is used.
        __builtin_prefetch(at + 2 * static_cast<std::ptrdiff_t>(f64_lanes) * stride, 0, 2);
        VecF64& chain = i % 2 == 0 ? even_squares : odd_squares;
        chain = hn::MulAdd(values, values, chain);
      }
      FITLET_UNROLL
      for (std::size_t k = 0; k < Count; ++k) {
        const VecF64 weights = hn::Load(f64, map.weights + (first + k) * width + j);
        sums[k][i] = hn::MulAdd(values - shift, weights, sums[k][i]);
      }
    }
  };
  std::size_t j = 0;
  for (; j + f64_lanes <= columns; j += f64_lanes) add_columns(j, std::true_type());
  if (j < columns) add_columns(j, std::false_type());
  squares = squares + (even_squares + odd_squares);

  FITLET_UNROLL
  for (std::size_t k = 0; k < Count; ++k) {
    HWY_ALIGN double fits[f64_lanes];
    store_lane_sums(sums[k], fits);
    if (Count == 1 && out.stride == 1 && out.rows == f64_lanes) {
      hn::StoreU(hn::Load(f64, fits) + hn::Set(f64, map.offsets[first]), f64, out.data);
      continue;
    }
    for (std::size_t i = 0; i < out.rows; ++i) out(i, first + k) = fits[i] + map.offsets[first + k];
  }
}

template <class In>
HWY_INLINE void map_rows(const In* x, std::ptrdiff_t stride, std::size_t columns,
                         const LinearMap& map, const Block& out, VecF64& squares) {
  // Outputs go in pairs, after a single one if their number is odd. Only the first pass checks x.
  std::size_t first = 2 - out.columns % 2;
  if (first == 1) {
    map_tile<1, true>(x, stride, columns, map, 0, out, squares);
  } else {
    map_tile<2, true>(x, stride, columns, map, 0, out, squares);
  }
  for (; first < out.columns; first += 2)
    map_tile<2, false>(x, stride, columns, map, first, out, squares);
}

template <class In>
HWY_FLATTEN double map_by_rows(const In* x, const MatrixView& view, const LinearMap& map,
                               const Block out) {
  const std::size_t columns = view.columns();
  const std::ptrdiff_t stride = view.row_stride();
  // Reading past the last rows could leave the caller's array, so those are copied.
  const std::size_t last_rows = runtime::divide_up(runtime::round_up(columns, f64_lanes) - columns,
                                                   static_cast<std::size_t>(stride));
  VecF64 squares = hn::Zero(f64);
  std::vector<In> copy;
  for (std::size_t row = 0; row < out.rows; row += f64_lanes) {
    const In* rows = x + static_cast<std::ptrdiff_t>(row) * stride;
    std::ptrdiff_t rows_stride = stride;
    const std::size_t count = std::min(f64_lanes, out.rows - row);
    if (HWY_UNLIKELY(row + f64_lanes + last_rows > out.rows)) {
      copy.resize((count + 1) * columns + f64_lanes + (count > 1 ? f64_lanes * columns : 0));
      for (std::size_t i = 0; i < count; ++i, rows += stride)
        std::copy_n(rows, columns, &copy[i * columns]);
      rows = copy.data();
      rows_stride = count > 1 ? static_cast<std::ptrdiff_t>(columns) : 0;
    }
    map_rows(rows, rows_stride, columns, map, out.part(row, 0, count, out.columns), squares);
  }
  return sum_lanes(squares);
}

/// sums += the Count columns at `x`, each less its shift and times its weight. Returns their
/// squares.
template <std::size_t Count, class In>
HWY_INLINE double add_columns(const In* x, std::ptrdiff_t stride, std::size_t rows,
                              const double* shift, const double* weights,
                              double* HWY_RESTRICT sums) {
  VecF64 squares[Count];
  FITLET_UNROLL
  for (VecF64& chain : squares) chain = hn::Zero(f64);
  const auto add = [&](std::size_t i, const auto& load) HWY_ATTR {
    VecF64 sum = hn::Load(f64, sums + i);
    FITLET_UNROLL
    for (std::size_t k = 0; k < Count; ++k) {
      const VecF64 values = load(x + static_cast<std::ptrdiff_t>(k) * stride + i);
      squares[k] = hn::MulAdd(values, values, squares[k]);
      sum = hn::MulAdd(values - hn::Set(f64, shift[k]), hn::Set(f64, weights[k]), sum);
    }
    hn::Store(sum, f64, sums + i);
  };
  std::size_t i = 0;
  for (; i + f64_lanes <= rows; i += f64_lanes)
    add(i, [](const In* at) HWY_ATTR { return load_wide(at); });
  if (i < rows) {
    add(i, [&](const In* at) HWY_ATTR {
      In last[f64_lanes] = {};
      std::copy_n(at, rows - i, last);
      return load_wide(last);
    });
  }
  FITLET_UNROLL
  for (std::size_t k = 1; k < Count; ++k) squares[0] = squares[0] + squares[k];
  return sum_lanes(squares[0]);
}

template <class In>
HWY_FLATTEN double map_by_columns(const In* x, const MatrixView& view, const LinearMap& map,
                                  const Block out) {
  // Columns a pass. Fewer load and store the sums more often; more are too many streams to
  // prefetch.
  constexpr std::size_t group = 4;
  // Rows a pass. Shorter runs of a column read badly; longer ones push the sums out of the cache.
  constexpr std::size_t run_for_one_output = 2048;
  constexpr std::size_t run_for_several = 1024;
  const std::size_t run = runtime::padded(
      std::min<std::size_t>(out.rows, out.columns == 1 ? run_for_one_output : run_for_several));
  const std::size_t columns = view.columns();
  const std::ptrdiff_t stride = view.column_stride();
  runtime::AlignedVector<double> sums;
  double squares = 0.0;
  for (std::size_t first = 0; first < out.rows; first += run) {
    const std::size_t rows = std::min(run, out.rows - first);
    sums.assign(out.columns * run, 0.0);
    for (std::size_t j = 0; j < columns; j += j + group <= columns ? group : 1) {
      const In* const at = x + static_cast<std::ptrdiff_t>(j) * stride + first;
      for (std::size_t o = 0; o < out.columns; ++o) {
        const double* const weights = map.weights + o * runtime::padded(columns) + j;
        squares +=
            j + group <= columns
                ? add_columns<group>(at, stride, rows, map.shift + j, weights, &sums[o * run])
                : add_columns<1>(at, stride, rows, map.shift + j, weights, &sums[o * run]);
      }
    }
    for (std::size_t o = 0; o < out.columns; ++o) {
      const double offset = map.offsets[o];
      for (std::size_t i = 0; i < rows; ++i) out(first + i, o) = sums[o * run + i] + offset;
    }
  }
  return squares;
}

bool map_all(const MatrixView& x, const LinearMap& map, const Block& out) {
  return x.visit_row(0, [&]<class In>(const In* start) {
    if constexpr (std::is_floating_point_v<In>) {
      const bool by_rows = x.column_stride() == 1 && x.row_stride() > 0;
      return (by_rows ? map_by_rows(start, x, map, out) : map_by_columns(start, x, map, out)) <=
             largest_squares;
    }
    return false;
  });
}

}  // namespace fitlet::linalg::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitlet::linalg {

bool reads_in_place(const MatrixView& x) {
  return x.type() != ElementType::uint8 &&
         ((x.column_stride() == 1 && x.row_stride() > 0) || x.row_stride() == 1);
}

bool linear_outputs(const MatrixView& x, const LinearMap& map, const Block& out) {
  return out.columns > 0 && FITLET_DISPATCH(map_all)(x, map, out);
}

}  // namespace fitlet::linalg
#endif
