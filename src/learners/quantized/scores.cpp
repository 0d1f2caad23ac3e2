// The arithmetic of embedded/compact_kernel.h with a row in each lane. Integer sums do not depend
// on their order, so the bits are the device's.

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <vector>

#include "fitlet/compact_tables.hpp"
#include "fitlet/embedded/compact_kernel.h"
#include "linalg/samples.hpp"
#include "linalg/select_rows.hpp"
#include "linalg/targets.hpp"
#include "runtime/threads.hpp"

#ifndef FITLET_QUANTIZED_SCORES_ONCE
#define FITLET_QUANTIZED_SCORES_ONCE
namespace fitlet::quantized {

/// Rows of 16-bit values, two to a word, so that one instruction multiplies and adds a pair.
struct PairTable {
  PairTable(std::span<const std::int8_t> values, std::size_t columns, int factor)
      : pairs((columns + 1) / 2), words(values.size() / columns * pairs) {
    for (std::size_t index = 0; index < values.size() / columns; ++index) {
      for (std::size_t j = 0; j < columns; ++j) {
        const auto half = static_cast<std::uint16_t>(factor * values[index * columns + j]);
        words[index * pairs + j / 2] |= static_cast<std::int32_t>(half) << (16 * (j % 2));
      }
    }
  }
  [[nodiscard]] const std::int32_t* row(std::size_t index) const { return &words[index * pairs]; }

  std::size_t pairs;
  std::vector<std::int32_t> words;
};

/// The tables, as the lanes read them.
struct Unpacked {
  /// A row of features is padded to a multiple of this, which holds a vector of any target.
  static constexpr std::size_t padding = 8;

  explicit Unpacked(const CompactTables& model)
      : tables(model),
        projection(model.projection, model.shape.features, 1),
        centers(model.centers, model.shape.dimensions(), 1 << (8 - model.shape.center_bits)),
        weights(model.weights, model.shape.centers, 1),
        padded_features((model.shape.features + padding - 1) / padding * padding),
        steps(padded_features),
        origins(padded_features),
        multipliers(padded_features),
        norms(model.shape.centers) {
    for (std::size_t j = 0; j < model.shape.features; ++j) {
      const std::size_t at = model.shape.shared_scaler ? 0 : j;
      steps[j] = std::ldexp(1.0, model.scaler_shifts[at]);
      origins[j] = static_cast<double>(model.scaler_offsets[at] * FITLET_COMPACT_OFFSET_UNIT);
      multipliers[j] = model.scaler_multipliers[at] / double{1 << FITLET_COMPACT_MULTIPLIER_BITS};
    }
    const std::size_t dimensions = model.shape.dimensions();
    for (std::size_t i = 0; i < norms.size(); ++i) {
      for (const std::int8_t value : std::span(model.centers).subspan(i * dimensions, dimensions)) {
        norms[i] += value * value << (2 * (8 - model.shape.center_bits));
      }
    }
    std::ranges::copy(fitlet_compact_powers, powers.begin());
  }

  const CompactTables& tables;
  PairTable projection;
  PairTable centers;
  PairTable weights;
  std::size_t padded_features;
  std::vector<double> steps;
  std::vector<double> origins;
  std::vector<double> multipliers;
  std::vector<std::uint32_t> norms;
  std::array<std::int32_t, std::size(fitlet_compact_powers)> powers{};
};

enum class Wanted : std::uint8_t { scores, kernels };

}  // namespace fitlet::quantized
#endif

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "learners/quantized/scores.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace fitlet::quantized::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using I32 = hn::ScalableTag<std::int32_t>;
using VecI32 = hn::Vec<I32>;
constexpr I32 i32;
constexpr hn::RebindToUnsigned<I32> u32;
constexpr std::size_t lanes = hn::MaxLanes(i32);
/// The vectors of rows that share each load from a table. With fewer the loads bound the speed;
/// with more, a single row costs as much more.
constexpr std::size_t vectors = 4;
/// A panel holds a pair of values for each of this many rows, and then the next pair.
constexpr std::size_t panel_rows = vectors * lanes;

/// sum + the products of the low halves and of the high halves.
HWY_INLINE VecI32 add_pair_products(VecI32 a, VecI32 b, VecI32 sum) {
#if HWY_TARGET == HWY_SCALAR
  const auto low = [](VecI32 pair) { return hn::ShiftRight<16>(hn::ShiftLeft<16>(pair)); };
  return sum + low(a) * low(b) + hn::ShiftRight<16>(a) * hn::ShiftRight<16>(b);
#else
  const hn::Repartition<std::int16_t, I32> i16;
  VecI32 odd = hn::Zero(i32);
  const VecI32 even = hn::ReorderWidenMulAccumulate(i32, hn::BitCast(i16, a), hn::BitCast(i16, b),
                                                    hn::Zero(i32), odd);
  return sum + hn::RearrangeToOddPlusEven(even, odd);
#endif
}

/// Calls take(k, sum) with the products of a table's row and vector k of a panel.
template <class Take>
HWY_INLINE void multiply(const std::int32_t* row, const std::int32_t* panel, std::size_t pairs,
                         const Take& take) {
  VecI32 sums[vectors];
  for (VecI32& sum : sums) sum = hn::Zero(i32);
  for (std::size_t pair = 0; pair < pairs; ++pair, panel += panel_rows) {
    for (std::size_t k = 0; k < vectors; ++k) {
      sums[k] =
          add_pair_products(hn::LoadU(i32, panel + k * lanes), hn::Set(i32, row[pair]), sums[k]);
    }
  }
  for (std::size_t k = 0; k < vectors; ++k) take(k, sums[k]);
}

/// Writes value number `index` of vector k. The even one of a pair must come first.
HWY_INLINE void put(VecI32 values, std::size_t index, std::size_t k, std::int32_t* panel) {
  std::int32_t* const place = panel + index / 2 * panel_rows + k * lanes;
  hn::StoreU(index % 2 == 0 ? values & hn::Set(i32, 0xFFFF)
                            : hn::LoadU(i32, place) | hn::ShiftLeft<16>(values),
             i32, place);
}

/// fitlet_compact_code() in doubles, which hold each of its steps exactly. Returns how many codes
/// were clamped.
HWY_INLINE std::size_t encode(const Unpacked& model, const double* x, std::int32_t* codes) {
  const hn::ScalableTag<double> f64;
  const hn::Rebind<std::int32_t, decltype(f64)> narrow;
  const auto within = [&](auto value, double most) {
    return hn::Min(hn::Max(value, hn::Set(f64, -most)), hn::Set(f64, most));
  };
  std::size_t clamped = 0;
  for (std::size_t j = 0; j < model.padded_features; j += hn::Lanes(f64)) {
    const auto steps = hn::Floor(hn::LoadU(f64, x + j) * hn::LoadU(f64, &model.steps[j]));
    const auto centred =
        within(steps - hn::LoadU(f64, &model.origins[j]), FITLET_COMPACT_MOST_STEPS);
    const auto code =
        hn::Floor(hn::MulAdd(centred, hn::LoadU(f64, &model.multipliers[j]), hn::Set(f64, 0.5)));
    const auto kept = within(code, FITLET_COMPACT_MOST_CODE);
    clamped += hn::CountTrue(f64, kept != code);
    hn::StoreU(hn::DemoteTo(narrow, kept), narrow, codes + j);
  }
  return clamped;
}

HWY_INLINE void project(const Unpacked& model, const std::int32_t* codes, std::int32_t* points) {
  const CompactTables& tables = model.tables;
  const VecI32 most = hn::Set(i32, FITLET_COMPACT_MOST_CODE);
  for (std::size_t d = 0; d < tables.shape.projected; ++d) {
    const VecI32 bias = hn::Set(i32, tables.projection_biases[d]);
    multiply(model.projection.row(d), codes, model.projection.pairs,
             [&](std::size_t k, VecI32 sum) HWY_ATTR {
               const VecI32 point = hn::ShiftRightSame(sum + bias, tables.projection_shift);
               put(hn::Min(hn::Max(point, hn::Neg(most)), most), d, k, points);
             });
  }
}

/// fitlet_compact_kernel().
HWY_INLINE VecI32 kernel(const Unpacked& model, hn::Vec<decltype(u32)> distance,
                         std::uint32_t width) {
  const int shift = model.tables.width_shift;
  const auto reduced = hn::Min(hn::ShiftRightSame(distance, fitlet_compact_early_shift(shift)),
                               hn::Set(u32, FITLET_COMPACT_MOST_DISTANCE));
  const auto product =
      hn::ShiftRightSame(reduced * hn::Set(u32, width), fitlet_compact_late_shift(shift));
  const VecI32 exponent = hn::BitCast(i32, hn::Min(product + hn::Set(u32, model.tables.attenuation),
                                                   hn::Set(u32, FITLET_COMPACT_MOST_EXPONENT)));
  const VecI32 fraction = exponent & hn::Set(i32, (1 << FITLET_COMPACT_EXPONENT_BITS) - 1);
  return hn::GatherIndex(i32, model.powers.data(), fraction) >>
         hn::ShiftRight<FITLET_COMPACT_EXPONENT_BITS>(exponent);
}

/// The kernel values of `count` centres from `first`. A distance is |z|^2 + |c|^2 - 2 z'c, which is
/// exact modulo 2^32.
HWY_INLINE void measure(const Unpacked& model, const std::int32_t* points, std::size_t first,
                        std::size_t count, std::int32_t* kernels) {
  hn::Vec<decltype(u32)> norms[vectors];
  for (std::size_t k = 0; k < vectors; ++k) {
    VecI32 sum = hn::Zero(i32);
    for (std::size_t pair = 0; pair < model.centers.pairs; ++pair) {
      const VecI32 values = hn::LoadU(i32, points + pair * panel_rows + k * lanes);
      sum = add_pair_products(values, values, sum);
    }
    norms[k] = hn::BitCast(u32, sum);
  }
  for (std::size_t i = 0; i < count; ++i) {
    const auto norm = hn::Set(u32, model.norms[first + i]);
    multiply(model.centers.row(first + i), points, model.centers.pairs,
             [&](std::size_t k, VecI32 sum) HWY_ATTR {
               const auto distance = norms[k] + norm - hn::ShiftLeft<1>(hn::BitCast(u32, sum));
               put(kernel(model, distance, model.tables.widths[first + i]), i, k, kernels);
             });
  }
}

/// Writes the rows from `first` to `end` of `out`, and returns how many features were clamped.
std::uint64_t evaluate_rows(const Unpacked& model, const Samples& x, std::size_t first,
                            std::size_t end, Wanted wanted, Matrix& out) {
  const CompactTables& tables = model.tables;
  const CompactShape& shape = tables.shape;
  constexpr std::size_t block = FITLET_COMPACT_BLOCK;
  const double score_unit = std::ldexp(1.0, -tables.score_frac_bits);
  std::vector<double> values(model.padded_features);
  std::vector<std::int32_t> row_codes(model.padded_features);
  std::vector<std::int32_t> codes(model.padded_features / 2 * panel_rows);
  std::vector<std::int32_t> projected((shape.projected + 1) / 2 * panel_rows);
  std::vector<std::int32_t> kernels(block / 2 * panel_rows);
  std::vector<std::int64_t> scores(shape.scores * panel_rows);
  std::uint64_t clamped = 0;
  for (; first < end; first += panel_rows) {
    const std::size_t rows = std::min(panel_rows, end - first);
    for (std::size_t row = 0; row < rows; ++row) {
      linalg::read_row(x, first + row, std::span(values).first(shape.features));
      clamped += encode(model, values.data(), row_codes.data());
      for (std::size_t j = 0; j < shape.features; j += 2) {
        codes[j / 2 * panel_rows + row] = (row_codes[j] & 0xFFFF) | row_codes[j + 1] << 16;
      }
    }
    project(model, codes.data(), projected.data());
    for (std::size_t score = 0; score < shape.scores; ++score) {
      std::fill_n(&scores[score * panel_rows], panel_rows,
                  tables.intercepts[score] << tables.intercept_shift);
    }
    for (std::size_t center = 0; center < shape.centers; center += block) {
      const std::size_t count = std::min(block, shape.centers - center);
      measure(model, (shape.projected > 0 ? projected : codes).data(), center, count,
              kernels.data());
      for (std::size_t row = 0; wanted == Wanted::kernels && row < rows; ++row) {
        for (std::size_t i = 0; i < count; ++i) {
          const std::int32_t value = kernels[i / 2 * panel_rows + row] >> (16 * (i % 2)) & 0xFFFF;
          out(first + row, center + i) = value / double{1 << FITLET_COMPACT_KERNEL_BITS};
        }
      }
      for (std::size_t score = 0; wanted == Wanted::scores && score < shape.scores; ++score) {
        std::int32_t sums[panel_rows];
        multiply(model.weights.row(score) + center / 2, kernels.data(), (count + 1) / 2,
                 [&](std::size_t k, VecI32 sum)
                     HWY_ATTR { hn::StoreU(sum, i32, sums + k * lanes); });
        for (std::size_t row = 0; row < panel_rows; ++row) {
          scores[score * panel_rows + row] += sums[row];
        }
      }
    }
    for (std::size_t row = 0; wanted == Wanted::scores && row < rows; ++row) {
      for (std::size_t score = 0; score < shape.scores; ++score) {
        out(first + row, score) =
            static_cast<double>(scores[score * panel_rows + row]) * score_unit;
      }
    }
  }
  return clamped;
}

}  // namespace fitlet::quantized::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitlet::quantized {
namespace {

Matrix evaluate(const CompactTables& tables, const Samples& x, Wanted wanted, int n_jobs,
                std::uint64_t* clamped) {
  const CompactShape& shape = tables.shape;
  linalg::require_columns(x, shape.features);
  if (x.sparse() != nullptr) linalg::require_valid_samples(x, "X");
  const Unpacked model(tables);
  Matrix out = Matrix::unset(x.rows(), wanted == Wanted::scores ? shape.scores : shape.centers);
  // Rows for one task. With fewer its buffers cost more than its sums; with more, threads end
  // apart.
  constexpr std::size_t task_rows = 512;
  const double work = static_cast<double>(x.rows()) * static_cast<double>(shape.bytes());
  std::atomic<std::uint64_t> outside = 0;
  runtime::parallel_for(
      (x.rows() + task_rows - 1) / task_rows, runtime::Context(n_jobs).for_work(work),
      [&](std::size_t task, std::size_t /*member*/) {
        const std::size_t end = std::min(x.rows(), (task + 1) * task_rows);
        outside += FITLET_DISPATCH(evaluate_rows)(model, x, task * task_rows, end, wanted, out);
      });
  if (clamped != nullptr) *clamped += outside;
  return out;
}

}  // namespace
}  // namespace fitlet::quantized

namespace fitlet {

Matrix compact_scores(const CompactTables& tables, const Samples& x, int n_jobs,
                      std::uint64_t* clamped) {
  return quantized::evaluate(tables, x, quantized::Wanted::scores, n_jobs, clamped);
}

Matrix compact_kernels(const CompactTables& tables, const Samples& x, int n_jobs) {
  return quantized::evaluate(tables, x, quantized::Wanted::kernels, n_jobs, nullptr);
}

}  // namespace fitlet
#endif
