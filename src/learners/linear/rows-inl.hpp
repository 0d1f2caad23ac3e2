// One row of a Design times a vector, for each way of storing rows. The constant column is left to
// the caller. Included once for each target, after highway.h.
#if defined(FITLET_LINEAR_ROWS_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef FITLET_LINEAR_ROWS_INL
#undef FITLET_LINEAR_ROWS_INL
#else
#define FITLET_LINEAR_ROWS_INL
#endif

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "learners/linear/design.hpp"
#include "linalg/simd-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace fitlet::linear::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;
using linalg::HWY_NAMESPACE::f64;
using linalg::HWY_NAMESPACE::f64_lanes;
using linalg::HWY_NAMESPACE::load_first;
using linalg::HWY_NAMESPACE::load_wide;
using linalg::HWY_NAMESPACE::sum_lanes;
using linalg::HWY_NAMESPACE::VecF64;

/// Only so much of a row is asked for ahead of time. With less, rows taken out of order wait for
/// memory; more only crowds the cache, since the processor follows a long row by itself.
inline constexpr std::size_t most_prefetched_bytes = 1024;

HWY_INLINE void prefetch_bytes(const void* start, std::size_t bytes) {
  const auto* const first = static_cast<const char*>(start);
  const std::size_t end = std::min(bytes, most_prefetched_bytes);
  for (std::size_t at = 0; at < end; at += runtime::line_bytes) __builtin_prefetch(first + at);
  __builtin_prefetch(first + end);
}

/// The first `count` values, fewer than a vector, as float64 and with zeros after them.
HWY_INLINE VecF64 load_tail(const double* values, std::size_t count) {
  return load_first(values, count);
}
HWY_INLINE VecF64 load_tail(const float* values, std::size_t count) {
#if HWY_MEM_OPS_MIGHT_FAULT
  double wide[f64_lanes] = {};
  for (std::size_t lane = 0; lane < std::min(count, f64_lanes); ++lane) wide[lane] = values[lane];
  return load_first(wide, count);
#else
  const hn::Rebind<float, linalg::HWY_NAMESPACE::F64> f32;
  return hn::PromoteTo(f64, hn::MaskedLoad(hn::FirstN(f32, count), f32, values));
#endif
}

template <class T>
struct DenseReader {
  DenseRows<T> rows;
  std::size_t features;

  [[nodiscard]] HWY_INLINE const T* start(RowIndex row) const {
    return rows.data + static_cast<std::ptrdiff_t>(row) * rows.stride;
  }
  [[nodiscard]] HWY_INLINE std::size_t whole() const { return features - features % f64_lanes; }

  HWY_INLINE void prefetch_place(RowIndex /*row*/) const {}
  HWY_INLINE void prefetch(RowIndex row) const { prefetch_bytes(start(row), features * sizeof(T)); }

  [[nodiscard]] HWY_INLINE double dot(RowIndex row, const double* w) const {
    const T* const x = start(row);
    VecF64 sums[4] = {hn::Zero(f64), hn::Zero(f64), hn::Zero(f64), hn::Zero(f64)};
    std::size_t j = 0;
    while (j + 4 * f64_lanes <= features) {
      FITLET_UNROLL
      for (VecF64& sum : sums) {
        sum = hn::MulAdd(load_wide(x + j), hn::Load(f64, w + j), sum);
        j += f64_lanes;
      }
    }
    for (; j < whole(); j += f64_lanes) {
      sums[0] = hn::MulAdd(load_wide(x + j), hn::Load(f64, w + j), sums[0]);
    }
    sums[1] = hn::MulAdd(load_tail(x + j, features - j), hn::Load(f64, w + j), sums[1]);
    return sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]));
  }

  /// sum += scale x, or with `Squared` scale x^2.
  template <bool Squared = false>
  HWY_INLINE void add(RowIndex row, double scale, double* sum) const {
    const T* const x = start(row);
    const VecF64 scales = hn::Set(f64, scale);
    for (std::size_t j = 0; j <= whole(); j += f64_lanes) {
      const VecF64 values = j < whole() ? load_wide(x + j) : load_tail(x + j, features - j);
      const VecF64 terms = Squared ? values * values : values;
      hn::Store(hn::MulAdd(scales, terms, hn::Load(f64, sum + j)), f64, sum + j);
    }
  }

  [[nodiscard]] HWY_INLINE double squared_norm(RowIndex row) const {
    const T* const x = start(row);
    VecF64 sum = hn::Zero(f64);
    for (std::size_t j = 0; j <= whole(); j += f64_lanes) {
      const VecF64 values = j < whole() ? load_wide(x + j) : load_tail(x + j, features - j);
      sum = hn::MulAdd(values, values, sum);
    }
    return sum_lanes(sum);
  }
};

/// Plain loops, since gathers and scatters are no quicker.
struct SparseReader {
  const std::int64_t* starts;
  const std::int32_t* indices;
  const double* values;
  /// The entries of a row to ask for ahead. Always as many, since a row's own length would cost
  /// mispredicted branches.
  std::size_t prefetched = 0;

  HWY_INLINE void prefetch_place(RowIndex row) const { __builtin_prefetch(starts + row); }
  HWY_INLINE void prefetch(RowIndex row) const {
    prefetch_bytes(indices + starts[row], prefetched * sizeof(std::int32_t));
    prefetch_bytes(values + starts[row], prefetched * sizeof(double));
  }

  [[nodiscard]] HWY_INLINE double dot(RowIndex row, const double* w) const {
    const std::int64_t last = starts[row + 1] - 1;
    std::int64_t at = starts[row];
    if (at > last) return 0;
    double a = 0;
    double b = 0;
    double c = 0;
    double d = 0;
    for (; at + 3 < last; at += 4) {
      a += values[at] * w[indices[at]];
      b += values[at + 1] * w[indices[at + 1]];
      c += values[at + 2] * w[indices[at + 2]];
      d += values[at + 3] * w[indices[at + 3]];
    }
    // One to four entries are left. Counting any others times 0 is quicker than a branch on that.
    static constexpr double counts[] = {1, 1, 1, 0, 0, 0};
    const double* const count = counts + (3 - (last - at));
    const auto term = [&](std::int64_t k) {
      const std::int64_t entry = std::min(at + k, last);
      return count[k - 1] * values[entry] * w[indices[entry]];
    };
    return ((a + values[at] * w[indices[at]]) + (b + term(1))) + ((c + term(2)) + (d + term(3)));
  }

  template <bool Squared = false>
  HWY_INLINE void add(RowIndex row, double scale, double* HWY_RESTRICT sum) const {
    const std::int64_t end = starts[row + 1];
    for (std::int64_t at = starts[row]; at < end; ++at) {
      sum[indices[at]] += scale * (Squared ? values[at] * values[at] : values[at]);
    }
  }

  [[nodiscard]] HWY_INLINE double squared_norm(RowIndex row) const {
    const auto count = static_cast<std::size_t>(starts[row + 1] - starts[row]);
    return DenseReader<double>{{values + starts[row], 0}, count}.squared_norm(0);
  }
};

/// Calls `function` with the reader for the rows of `x`.
template <class Function>
HWY_INLINE auto with_reader(const Design& x, const Function& function) {
  if (const auto* const rows = std::get_if<DenseRows<double>>(&x.storage())) {
    return function(DenseReader<double>{*rows, x.features()});
  }
  if (const auto* const rows = std::get_if<DenseRows<float>>(&x.storage())) {
    return function(DenseReader<float>{*rows, x.features()});
  }
  const SparseView& rows = *x.sparse();
  return function(SparseReader{rows.row_starts.data(), rows.indices.data(), rows.values.data(),
                               static_cast<std::size_t>(x.row_entries())});
}

}  // namespace fitlet::linear::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
