#include "learners/linear/loss_passes.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>

#include "linalg/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "learners/linear/loss_passes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "learners/linear/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace fitlet::linear::HWY_NAMESPACE {

using MaskF64 = hn::Mask<linalg::HWY_NAMESPACE::F64>;

/// The places of one vector in the arrays of a run. Past the run's end they read as zeros, which
/// make a row of no weight that is not curved.
template <bool Whole>
struct Lanes {
  std::size_t first;
  std::size_t count;

  HWY_INLINE VecF64 load(const double* values) const {
    return Whole ? hn::LoadU(f64, values + first) : load_first(values + first, count);
  }
  HWY_INLINE void store(VecF64 vector, double* values) const {
    if constexpr (Whole) return hn::StoreU(vector, f64, values + first);
    HWY_ALIGN double lanes[f64_lanes];
    hn::Store(vector, f64, lanes);
    std::copy_n(lanes, std::min(count, f64_lanes), values + first);
  }
};

template <class Body>
HWY_INLINE void for_each_vector(std::size_t count, const Body& body) {
  std::size_t first = 0;
  for (; first + f64_lanes <= count; first += f64_lanes) body(Lanes<true>{first, f64_lanes});
  if (first < count) body(Lanes<false>{first, count - first});
}

HWY_INLINE VecF64 excesses(VecF64 scores, VecF64 lower, VecF64 upper) {
  return hn::Min(hn::Max(scores, lower), upper) - scores;
}

struct Pull {
  /// The dual variable for a weight of 1.
  VecF64 dual;
  MaskF64 curved;
};

HWY_INLINE Pull pull_at(VecF64 scores, VecF64 lower, VecF64 upper, SmoothLoss loss) {
  const VecF64 cap = hn::Set(f64, loss.cap);
  const VecF64 uncapped = hn::Set(f64, loss.curvature) * excesses(scores, lower, upper);
  const VecF64 size = hn::Abs(uncapped);
  return {hn::Min(hn::Max(uncapped, hn::Neg(cap)), cap), hn::And(size > hn::Zero(f64), size < cap)};
}

/// Appends the rows and values of the chosen lanes.
template <bool Whole>
HWY_INLINE void append(MaskF64 chosen, Lanes<Whole> at, const RowIndex* rows, VecF64 values,
                       RowValues& list) {
#if HWY_TARGET == HWY_AVX3
  // Highway 1.0 compresses into memory, which is microcoded on some processors.
  const auto present = static_cast<__mmask8>((1U << at.count) - 1);
  const __m256i numbers = _mm256_maskz_loadu_epi32(present, rows + at.first);
  _mm256_storeu_epi32(list.rows + list.count, _mm256_maskz_compress_epi32(chosen.raw, numbers));
  _mm512_storeu_pd(list.values + list.count, _mm512_maskz_compress_pd(chosen.raw, values.raw));
  list.count += hn::CountTrue(f64, chosen);
#else
  HWY_ALIGN double lanes[f64_lanes];
  hn::Store(values, f64, lanes);
  std::uint8_t bits[8] = {};
  hn::StoreMaskBits(f64, chosen, bits);
  for (std::size_t lane = 0; lane < std::min(at.count, f64_lanes); ++lane) {
    list.rows[list.count] = rows[at.first + lane];
    list.values[list.count] = lanes[lane];
    list.count += (bits[0] >> lane) & 1U;
  }
#endif
}

Derivatives derivatives_along(const RowRun& given, SmoothLoss loss, const double* moves,
                              double step) {
  const RowRun run = given;
  VecF64 first = hn::Zero(f64);
  VecF64 second = hn::Zero(f64);
  for_each_vector(run.count, [&](auto at) HWY_ATTR {
    const VecF64 move = at.load(moves);
    const VecF64 weight = at.load(run.weight);
    const VecF64 scores = hn::MulAdd(hn::Set(f64, step), move, at.load(run.scores));
    const Pull pull = pull_at(scores, at.load(run.lower), at.load(run.upper), loss);
    first = hn::MulAdd(hn::NegMulAdd(weight, pull.dual, at.load(run.duals)), move, first);
    second = hn::MulAdd(hn::IfThenElseZero(pull.curved, weight * move), move, second);
  });
  return {sum_lanes(first), loss.curvature * sum_lanes(second)};
}

void move_run(const RowRun& given, SmoothLoss loss, const double* moves, double step,
              RowValues& changed_out, RowValues& curved_out) {
  // Local copies stay in registers, whatever the stores below might alias.
  const RowRun run = given;
  RowValues changed = changed_out;
  RowValues curved = curved_out;
  for_each_vector(run.count, [&](auto at) HWY_ATTR {
    VecF64 scores = at.load(run.scores);
    if (moves != nullptr) {
      scores = hn::MulAdd(hn::Set(f64, step), at.load(moves), scores);
      at.store(scores, run.scores);
    }
    const VecF64 weight = at.load(run.weight);
    const Pull pull = pull_at(scores, at.load(run.lower), at.load(run.upper), loss);
    const VecF64 before = at.load(run.duals);
    const VecF64 after = weight * pull.dual;
    at.store(after, run.duals);
    append(before != after, at, run.rows, before - after, changed);
    append(pull.curved, at, run.rows, weight, curved);
  });
  changed_out = changed;
  curved_out = curved;
}

LossSums sum_losses(const RowRun& run, double C, bool squared) {
  VecF64 losses = hn::Zero(f64);
  VecF64 gaps = hn::Zero(f64);
  for_each_vector(run.count, [&](auto at) HWY_ATTR {
    const VecF64 scores = at.load(run.scores);
    const VecF64 lower = at.load(run.lower);
    const VecF64 upper = at.load(run.upper);
    const VecF64 excess = excesses(scores, lower, upper);
    const VecF64 distance = hn::Abs(excess);
    const VecF64 cost = hn::Set(f64, C) * at.load(run.weight);
    const VecF64 loss = cost * distance;
    losses = losses + (squared ? loss * distance : loss);
    // The dual variables of a squared loss are its own derivatives, and leave no gap.
    if (squared) return;
    const VecF64 dual = at.load(run.duals);
    const VecF64 edge = hn::IfThenElse(dual > hn::Zero(f64), lower, upper);
    // loss - dual (edge - score), in a form that is exactly 0 at a bound, however wild the target.
    gaps = gaps + (hn::CopySign(cost, excess) - dual) * excess + dual * (excess - (edge - scores));
  });
  return {sum_lanes(losses), sum_lanes(gaps)};
}

void measure_distances(const RowRun& run, SmoothLoss loss, double* out) {
  const VecF64 band = hn::Set(f64, loss.cap / loss.curvature);
  for_each_vector(run.count, [&](auto at) HWY_ATTR {
    const VecF64 scores = at.load(run.scores);
    const VecF64 inside = hn::Min(scores - at.load(run.lower), at.load(run.upper) - scores);
    at.store(hn::Max(hn::Max(inside, hn::Neg(inside) - band), hn::Zero(f64)), out);
  });
}

}  // namespace fitlet::linear::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitlet::linear {

Derivatives derivatives_at(const RowRun& run, SmoothLoss loss, const double* moves, double step) {
  return FITLET_DISPATCH(derivatives_along)(run, loss, moves, step);
}

void move_rows(const RowRun& run, SmoothLoss loss, const double* moves, double step,
               RowValues& changed, RowValues& curved) {
  FITLET_DISPATCH(move_run)(run, loss, moves, step, changed, curved);
}

LossSums loss_sums(const RowRun& run, double C, bool squared) {
  return FITLET_DISPATCH(sum_losses)(run, C, squared);
}

void distances_to_curve(const RowRun& run, SmoothLoss loss, double* out) {
  FITLET_DISPATCH(measure_distances)(run, loss, out);
}

}  // namespace fitlet::linear
#endif
