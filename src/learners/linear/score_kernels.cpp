#include "learners/linear/score_kernels.hpp"

#include <algorithm>
#include <cstdint>

#include "linalg/rows.hpp"
#include "linalg/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "learners/linear/score_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "learners/linear/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace fitlet::linear::HWY_NAMESPACE {

HWY_INLINE void store_first(VecF64 vector, double* out, std::size_t count) {
#if HWY_MEM_OPS_MIGHT_FAULT
  HWY_ALIGN double lanes[f64_lanes];
  hn::Store(vector, f64, lanes);
  std::copy_n(lanes, std::min(count, f64_lanes), out);
#else
  hn::BlendedStore(vector, hn::FirstN(f64, count), f64, out);
#endif
}

/// One score for each of `Rows` rows: dot products along the features.
template <std::size_t Rows, class T>
HWY_INLINE void dot_tile(const T* x, std::ptrdiff_t stride, const ScoreWeights& map, double* out) {
  const std::size_t tail = map.features % f64_lanes;
  const std::size_t whole = map.features - tail;
  const auto row = [&](std::size_t i) { return x + static_cast<std::ptrdiff_t>(i) * stride; };
  VecF64 sums[Rows];
  const VecF64 last = load_first(map.weights + whole, tail);
  FITLET_UNROLL
  for (std::size_t i = 0; i < Rows; ++i) sums[i] = load_tail(row(i) + whole, tail) * last;
  for (std::size_t j = 0; j < whole; j += f64_lanes) {
    const VecF64 weights = hn::LoadU(f64, map.weights + j);
    FITLET_UNROLL
    for (std::size_t i = 0; i < Rows; ++i) {
      sums[i] = hn::MulAdd(load_wide(row(i) + j), weights, sums[i]);
    }
  }
  FITLET_UNROLL
  for (std::size_t i = 0; i < Rows; ++i) out[i] = sum_lanes(sums[i]) + map.intercept[0];
}

/// Up to `Vectors` vectors of scores, from `first`, for each of `Rows` rows. entries(add) calls
/// add(feature, value), where value(i) is that of row i.
template <std::size_t Rows, std::size_t Vectors, class Entries>
HWY_INLINE void score_tile(const ScoreWeights& map, std::size_t first, const Entries& entries,
                           double* out) {
  const std::size_t last = std::min(f64_lanes, map.scores - first - (Vectors - 1) * f64_lanes);
  const auto load = [&](const double* values, std::size_t v) HWY_ATTR {
    const double* const at = values + first + v * f64_lanes;
    return v + 1 < Vectors ? hn::LoadU(f64, at) : load_first(at, last);
  };
  VecF64 sums[Rows][Vectors];
  FITLET_UNROLL
  for (std::size_t i = 0; i < Rows; ++i) {
    FITLET_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) sums[i][v] = load(map.intercept, v);
  }
  entries([&](std::size_t feature, const auto& value) HWY_ATTR {
    FITLET_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) {
      const VecF64 weights = load(map.weights + feature * map.scores, v);
      FITLET_UNROLL
      for (std::size_t i = 0; i < Rows; ++i) {
        sums[i][v] = hn::MulAdd(hn::Set(f64, value(i)), weights, sums[i][v]);
      }
    }
  });
  FITLET_UNROLL
  for (std::size_t i = 0; i < Rows; ++i) {
    FITLET_UNROLL
    for (std::size_t v = 0; v < Vectors; ++v) {
      store_first(sums[i][v], out + i * map.scores + first + v * f64_lanes,
                  v + 1 < Vectors ? f64_lanes : last);
    }
  }
}

/// All the scores of `Rows` rows, in tiles of `Vectors` vectors and then narrower ones.
template <std::size_t Rows, std::size_t Vectors, class Entries>
HWY_INLINE void score_tiles(const ScoreWeights& map, std::size_t first, const Entries& entries,
                            double* out) {
  for (; first + (Vectors - 1) * f64_lanes < map.scores; first += Vectors * f64_lanes) {
    score_tile<Rows, Vectors>(map, first, entries, out);
  }
  if constexpr (Vectors > 1) score_tiles<Rows, Vectors / 2>(map, first, entries, out);
}

template <std::size_t Rows, class T>
HWY_INLINE void score_dense(const T* x, std::ptrdiff_t stride, const ScoreWeights& map,
                            double* out) {
  if (map.scores == 1) return dot_tile<Rows>(x, stride, map, out);
  const auto entries = [&](const auto& add) HWY_ATTR {
    for (std::size_t j = 0; j < map.features; ++j) {
      add(j,
          [&](std::size_t i) { return double{(x + j)[static_cast<std::ptrdiff_t>(i) * stride]}; });
    }
  };
  score_tiles<Rows, 2>(map, 0, entries, out);
}

void score_dense_rows(const MatrixView& x, const ScoreWeights& given, double* out) {
  // With two vectors of scores, this many rows fill about half the registers.
  constexpr std::size_t height = HWY_TARGET == HWY_AVX3 ? 8 : 4;
  const ScoreWeights map = given;
  const std::ptrdiff_t stride = x.row_stride();
  x.visit_row(0, [&]<class T>(const T* start) HWY_ATTR {
    if constexpr (std::floating_point<T>) {
      const auto row = [&](std::size_t i) {
        return start + static_cast<std::ptrdiff_t>(i) * stride;
      };
      std::size_t i = 0;
      for (; i + height <= x.rows(); i += height) {
        score_dense<height>(row(i), stride, map, out + i * map.scores);
      }
      for (; i < x.rows(); ++i) score_dense<1>(row(i), stride, map, out + i * map.scores);
    }
  });
}

bool score_sparse_rows(const SparseView& x, const ScoreWeights& given, double* out) {
  const ScoreWeights map = given;
  const SparseReader reader{x.row_starts.data(), x.indices.data(), x.values.data()};
  std::uint32_t highest = 0;
  for (std::int64_t at = x.row_starts.front(); at < x.row_starts.back(); ++at) {
    highest = std::max(highest, static_cast<std::uint32_t>(reader.indices[at]));
  }
  if (highest >= map.features) return false;
  for (RowIndex i = 0; i < x.rows(); ++i) {
    if (map.scores == 1) {
      out[i] = reader.dot(i, map.weights) + map.intercept[0];
      continue;
    }
    const auto entries = [&](const auto& add) HWY_ATTR {
      for (std::int64_t at = reader.starts[i]; at < reader.starts[i + 1]; ++at) {
        add(static_cast<std::size_t>(reader.indices[at]),
            [&](std::size_t) { return reader.values[at]; });
      }
    };
    score_tiles<1, 8>(map, 0, entries, out + i * map.scores);
  }
  return true;
}

}  // namespace fitlet::linear::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitlet::linear {

bool score_rows(const MatrixView& x, const ScoreWeights& map, double* out) {
  FITLET_DISPATCH(score_dense_rows)(x, map, out);
  return linalg::all_finite({out, x.rows() * map.scores});
}

bool score_rows(const SparseView& x, const ScoreWeights& map, double* out) {
  return FITLET_DISPATCH(score_sparse_rows)(x, map, out) &&
         linalg::all_finite({out, x.rows() * map.scores});
}

}  // namespace fitlet::linear
#endif
