#include "learners/ridge/ridge_kernels.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

#include "linalg/rows.hpp"
#include "linalg/targets.hpp"
#include "runtime/threads.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "learners/ridge/ridge_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "learners/ridge/careful_sweep-inl.hpp"
#include "learners/ridge/large_sweeps-inl.hpp"
#include "learners/ridge/small_sweeps-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace fitlet::ridge::HWY_NAMESPACE {

/// Calls visit(offset, vector) along x, padded with zeros to `width`. Returns whether every value
/// is valid.
template <class Visit>
HWY_INLINE bool visit_row(const double* x, std::size_t features, std::size_t width,
                          const Visit& visit) {
  const VecF64 limit = hn::Set(f64, linalg::largest_value);
  auto valid = hn::FirstN(f64, f64_lanes);
  const auto check_and_visit = [&](std::size_t i, VecF64 values) HWY_ATTR {
    valid = hn::And(valid, hn::Abs(values) <= limit);
    visit(i, values);
  };
  for (std::size_t i = 0; i + tile_rows < width; i += f64_lanes) {
    check_and_visit(i, hn::LoadU(f64, x + i));
  }
  FITLET_UNROLL
  for (std::size_t i = width - tile_rows; i < width; i += f64_lanes) {
    const std::size_t start = f64_lanes == tile_rows ? i : std::min(i, features);
    const std::size_t count = std::min(f64_lanes, features - start);
    check_and_visit(i,
                    count == f64_lanes ? hn::LoadU(f64, x + start) : load_first(x + start, count));
  }
  return hn::AllTrue(f64, valid);
}

HWY_INLINE VecF64 centre(VecF64 values, const double* high, const double* low) {
  return values - hn::Load(f64, high) - hn::Load(f64, low);
}

HWY_INLINE void move_means(double* high, double* low, const double* centred, double step,
                           std::size_t width) {
  for (std::size_t i = 0; i < width; i += f64_lanes) {
    // Through local arrays, which the compiler knows to be apart, and so vectorises.
    HWY_ALIGN double lanes[3][f64_lanes];
    hn::Store(hn::Load(f64, high + i), f64, lanes[0]);
    hn::Store(hn::Load(f64, low + i), f64, lanes[1]);
    hn::Store(hn::Load(f64, centred + i) * hn::Set(f64, step), f64, lanes[2]);
#pragma omp simd
    for (std::size_t j = 0; j < f64_lanes; ++j)
      embedded::move_mean(lanes[0][j], lanes[1][j], lanes[2][j]);
    hn::Store(hn::Load(f64, lanes[0]), f64, high + i);
    hn::Store(hn::Load(f64, lanes[1]), f64, low + i);
  }
}

/// Calls visit(first, std::integral_constant of the count) over the outputs, several at a time so
/// that their dot products overlap.
template <class Visit>
HWY_INLINE void visit_outputs(std::size_t outputs, const Visit& visit) {
  std::size_t first = 0;
  for (; first + 4 <= outputs; first += 4) visit(first, std::integral_constant<std::size_t, 4>{});
  if (first + 2 <= outputs) visit(first, std::integral_constant<std::size_t, 2>{});
  if (outputs % 2 == 1) visit(outputs - 1, std::integral_constant<std::size_t, 1>{});
}

/// What the row's squares count for in the information.
HWY_INLINE double precision_of(const Observation& observation) {
  if (!observation.informative) return 0.0;
  // This is 1 / variance without a division, wherever 1 - mean_step does not cancel.
  if (observation.centred && observation.mean_step <= 0.5)
    return observation.weight * (1.0 - observation.mean_step) * observation.growth;
  return 1.0 / observation.variance;
}

/// The variance inflation factors that a vector of a centred row would meet, from feature i.
HWY_INLINE VecF64 inflations(const RidgeArrays& arrays, std::size_t i, VecF64 values,
                             double precision) {
  return hn::MulAdd(values * hn::Set(f64, std::fabs(precision)), values,
                    hn::Load(f64, &arrays.information[i])) *
         hn::Load(f64, &arrays.diagonal[i]);
}

HWY_INLINE bool any_inflated(VecF64 inflation, const Observation& observation) {
  return observation.informative &&
         !hn::AllFalse(f64, inflation > hn::Set(f64, most_plain_inflation));
}

HWY_INLINE void add_information(RidgeArrays& arrays, const double* row, double precision,
                                double decay, std::size_t width) {
  double* const information = arrays.information.data();
  for (std::size_t i = 0; i < width; i += f64_lanes) {
    const VecF64 values = hn::Load(f64, row + i);
    VecF64 sum =
        hn::MulAdd(values * hn::Set(f64, precision), values, hn::Load(f64, information + i));
    if (decay != 1.0) sum = sum * hn::Set(f64, decay);
    hn::Store(sum, f64, information + i);
  }
}

/// A centred target, and how far the prediction from before the update fell short of it.
struct Residual {
  double target = 0.0;
  double error = 0.0;
};

/// Predicts each output from a centred row x, and with the error e and t = r + x'Cx takes the step
/// of recursive least squares: W += (e / t) C x, which adds e^2 / t to the objective. Returns the
/// last output's residual.
template <std::size_t Count>
HWY_INLINE Residual correct_outputs(RidgeArrays& arrays, std::size_t width, std::size_t first,
                                    const double* row, const double* gain, double total,
                                    const double* y, const Observation& observation,
                                    double* predicted) {
  double* const weights = arrays.weights.data() + first * width;
  VecF64 sums[Count];
  FITLET_UNROLL
  for (std::size_t k = 0; k < Count; ++k)
    sums[k] = hn::Load(f64, weights + k * width) * hn::Load(f64, row);
  for (std::size_t i = f64_lanes; i < width; i += f64_lanes) {
    FITLET_UNROLL
    for (std::size_t k = 0; k < Count; ++k) {
      sums[k] = hn::MulAdd(hn::Load(f64, weights + k * width + i), hn::Load(f64, row + i), sums[k]);
    }
  }
  const double scale = observation.informative ? 1.0 / total : 0.0;
  VecF64 steps[Count];
  Residual last;
  FITLET_UNROLL
  for (std::size_t k = 0; k < Count; ++k) {
    OutputState& output = arrays.outputs[first + k];
    const double target = y != nullptr ? y[first + k] : 0.0;
    const double centred =
        observation.centred ? target - output.mean_high - output.mean_low : target;
    const double fitted = sum_lanes(sums[k]);
    const double error = centred - fitted;
    last = {centred, error};
    if (predicted != nullptr) predicted[first + k] = fitted + output.mean_low + output.mean_high;
    steps[k] = hn::Set(f64, error * scale);
    output.objective = observation.decay * (output.objective + error * (error * scale));
    output.spread = observation.decay * output.spread +
                    observation.weight * (1.0 - observation.mean_step) * centred * centred;
    embedded::move_mean(output.mean_high, output.mean_low, observation.mean_step * centred);
  }
  for (std::size_t i = 0; i < width; i += f64_lanes) {
    const VecF64 gains = hn::Load(f64, gain + i);
    FITLET_UNROLL
    for (std::size_t k = 0; k < Count; ++k) {
      double* const at = weights + k * width + i;
      hn::Store(hn::MulAdd(steps[k], gains, hn::Load(f64, at)), f64, at);
    }
  }
  return last;
}

HWY_NOINLINE HWY_FLATTEN void correct_all_outputs(RidgeArrays& arrays, const double* row,
                                                  const double* gain, double total, const double* y,
                                                  const Observation& observation,
                                                  double* predicted) {
  visit_outputs(arrays.outputs.size(), [&](std::size_t first, auto count) HWY_ATTR {
    correct_outputs<count>(arrays, arrays.width, first, row, gain, total, y, observation,
                           predicted);
  });
}

// A Width other than 0 is the arrays' width, and for predict_row also means one output. It lets
// the compiler unroll the narrowest models, where loop overhead would be most of the time. A Width
// of half a tile stands for a model of no more features than that.

template <std::size_t Width>
HWY_FLATTEN void predict_row(const RidgeArrays& arrays, const double* x, double* y) {
  const std::size_t width = Width != 0 ? Width : arrays.width;
  const double* const high = arrays.mean_high.data();
  const double* const low = arrays.mean_low.data();
  bool valid = true;
  visit_outputs(Width != 0 ? 1 : arrays.outputs.size(), [&](std::size_t first, auto size) HWY_ATTR {
    constexpr std::size_t count = decltype(size)::value;
    const double* const weights = arrays.weights.data() + first * width;
    VecF64 sums[count];
    FITLET_UNROLL
    for (std::size_t k = 0; k < count; ++k) sums[k] = hn::Zero(f64);
    valid = visit_row(x, arrays.features, width, [&](std::size_t i, VecF64 values) HWY_ATTR {
      const VecF64 centred = centre(values, high + i, low + i);
      FITLET_UNROLL
      for (std::size_t k = 0; k < count; ++k) {
        sums[k] = hn::MulAdd(hn::Load(f64, weights + k * width + i), centred, sums[k]);
      }
    });
    FITLET_UNROLL
    for (std::size_t k = 0; k < count; ++k) {
      const OutputState& output = arrays.outputs[first + k];
      y[first + k] = sum_lanes(sums[k]) + output.mean_low + output.mean_high;
    }
  });
  if (HWY_UNLIKELY(!valid)) require_valid_row({x, arrays.features}, "x");
}

template <std::size_t Width, bool OneOutput = false>
HWY_FLATTEN double observe_row(RidgeArrays& arrays, const double* x, const double* y,
                               const Observation& observation, double* predicted) {
  const std::size_t width = Width != 0 ? runtime::padded(Width) : arrays.width;
  const std::size_t outputs = OneOutput ? 1 : arrays.outputs.size();
  alignas(runtime::line_bytes) double local[3][Width != 0 ? runtime::padded(Width) : 1];
  double* const row = Width != 0 ? local[0] : arrays.scratch_row.data();
  double* const gain = Width != 0 ? local[1] : arrays.scratch_gain.data();
  double* const f = Width != 0 ? local[2] : arrays.projection.data();
  double* const high = arrays.mean_high.data();
  double* const low = arrays.mean_low.data();

  const double precision = precision_of(observation);
  VecF64 inflation = hn::Zero(f64);
  bool valid = visit_row(x, arrays.features, width, [&](std::size_t i, VecF64 values) HWY_ATTR {
    if (observation.centred) values = centre(values, high + i, low + i);
    hn::Store(values, f64, row + i);
    inflation = hn::Max(inflation, inflations(arrays, i, values, precision));
  });
  for (std::size_t k = 0; y != nullptr && k < outputs; ++k) {
    valid = valid && std::fabs(y[k]) <= linalg::largest_value;
  }
  if (HWY_UNLIKELY(!valid)) return std::numeric_limits<double>::quiet_NaN();

  if (HWY_UNLIKELY(any_inflated(inflation, observation))) return needs_care;
  add_information(arrays, row, precision, observation.decay, width);

  // The second half of the scratch row is zeros, with which the sweep only forgets.
  const double* const seen = observation.informative ? row : arrays.scratch_row.data() + width;
  double total = 0.0;
  if constexpr (Width == ScalarSweep::most_features) {
    total = ScalarSweep::run(arrays, seen, observation, gain);
  } else if constexpr (Width == tile_rows && f64_lanes == tile_rows) {
    // U is one tile, and each of its rows one vector.
    if (HWY_UNLIKELY(!arrays.transposed)) transpose_tile(arrays);
    TileSweep sweep{{}, arrays.upper.data(), seen, f, gain};
    total = embedded::update_factors(sweep, width, arrays.diagonal.data(), observation.variance,
                                     observation.growth);
  } else if (width <= most_staged_width) {
    total = staged_sweep<(Width == 0)>(arrays, width, seen, observation, f, gain);
  } else if (arrays.pending.bounds.empty()) {
    total = direct_sweep(arrays, seen, observation.variance, observation.growth, gain);
  } else {
    total = deferred_sweep(arrays, seen, observation.variance, observation.growth, gain);
  }
  if (outputs == 1) {
    correct_outputs<1>(arrays, width, 0, row, gain, total, y, observation, predicted);
  } else {
    correct_all_outputs(arrays, row, gain, total, y, observation, predicted);
  }
  if (observation.mean_step != 0.0) move_means(high, low, row, observation.mean_step, width);
  return total;
}

HWY_FLATTEN bool row_needs_care(const RidgeArrays& arrays, const double* x,
                                const Observation& observation) {
  const double precision = precision_of(observation);
  VecF64 inflation = hn::Zero(f64);
  visit_row(x, arrays.features, arrays.width, [&](std::size_t i, VecF64 values) HWY_ATTR {
    if (observation.centred) values = centre(values, &arrays.mean_high[i], &arrays.mean_low[i]);
    inflation = hn::Max(inflation, inflations(arrays, i, values, precision));
  });
  return any_inflated(inflation, observation);
}

HWY_FLATTEN double observe_row_carefully(RidgeArrays& arrays, const double* x, const double* y,
                                         const Observation& observation, const double* penalty,
                                         double* predicted) {
  const std::size_t width = arrays.width;
  double* const row = arrays.scratch_row.data();
  double* const high = arrays.mean_high.data();
  double* const low = arrays.mean_low.data();
  visit_row(x, arrays.features, width, [&](std::size_t i, VecF64 values) HWY_ATTR {
    hn::Store(observation.centred ? centre(values, high + i, low + i) : values, f64, row + i);
  });
  CarefulSweep sweep(arrays, row, observation, penalty);
  const double total = sweep.run();
  add_information(arrays, row, precision_of(observation), observation.decay, width);
  for (std::size_t o = 0; o < arrays.outputs.size(); ++o) {
    const Residual residual =
        correct_outputs<1>(arrays, width, o, row, sweep.gain(), total, y, observation, predicted);
    sweep.solve_for_wild_weight(&arrays.weights[o * width],
                                residual.target - residual.error * (observation.variance / total));
  }
  if (observation.mean_step != 0.0) move_means(high, low, row, observation.mean_step, width);
  return total;
}

/// observe_row with every branch and factor that the commonest case does not need folded away.
template <std::size_t Width>
HWY_FLATTEN bool learn_plain_row(RidgeArrays& arrays, const double* x, double y, bool fit_intercept,
                                 double& weight_sum) {
  double new_sum = weight_sum;
  Observation observation = embedded::observe_row(new_sum, 1.0, 1.0, fit_intercept);
  if (!observation.informative) return false;
  observation.informative = true;
  if (!(observe_row<Width, true>(arrays, x, &y, observation, nullptr) > 0.0)) return false;
  weight_sum = new_sum;
  return true;
}

template <std::size_t Width = ScalarSweep::most_features>
RowKernels kernels_from(const RidgeArrays& arrays) {
  // A row of more vectors than this no longer fits in registers, and unrolling only adds code.
  constexpr std::size_t most_unrolled_vectors = 4;
  constexpr std::size_t known = Width <= most_unrolled_vectors * f64_lanes ? Width : 0;
  if constexpr (known != 0) {
    if (arrays.features > Width) return kernels_from<runtime::padded(Width + 1)>(arrays);
  }
  if (arrays.outputs.size() != 1) return {predict_row<0>, observe_row<known>, nullptr};
  return {predict_row<runtime::padded(known)>, observe_row<known>, learn_plain_row<known>};
}

RowKernels choose_kernels(const RidgeArrays& arrays) { return kernels_from(arrays); }

void settle_pending(RidgeArrays& arrays) {
  // A row of zeros leaves an update that changes nothing.
  deferred_sweep(arrays, arrays.scratch_row.data() + arrays.width, 1.0, 1.0,
                 arrays.scratch_gain.data());
  arrays.pending.waiting = false;
}

HWY_FLATTEN void centre_rows(RidgeArrays& arrays, RowBlock& block) {
  double* const high = arrays.mean_high.data();
  double* const low = arrays.mean_low.data();
  double* row = block.rows.data();
  for (const RowBlock::Entry& entry : block.entries) {
    if (entry.observation.centred) {
      for (std::size_t i = 0; i < arrays.width; i += f64_lanes) {
        hn::Store(centre(hn::Load(f64, row + i), high + i, low + i), f64, row + i);
      }
      move_means(high, low, row, entry.observation.mean_step, arrays.width);
    }
    add_information(arrays, row, precision_of(entry.observation), entry.observation.decay,
                    arrays.width);
    row += arrays.width;
  }
}

HWY_FLATTEN void finish_rows(RidgeArrays& arrays, const RowBlock& block) {
  const std::size_t width = arrays.width;
  const std::size_t outputs = arrays.outputs.size();
  visit_outputs(outputs, [&](std::size_t first, auto count) HWY_ATTR {
    for (std::size_t row = 0; row < block.entries.size(); ++row) {
      const RowBlock::Entry& entry = block.entries[row];
      correct_outputs<count>(arrays, width, first, &block.rows[row * width],
                             &block.gains[row * width], entry.total, &block.targets[row * outputs],
                             entry.observation, entry.predicted);
    }
  });
}

}  // namespace fitlet::ridge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitlet::ridge {

void plan_sweeps(RidgeArrays& arrays, int n_jobs) {
  // Measured crossovers, in elements of U.
  // A thread with fewer spends more on the barrier than it saves; with a higher limit, cores idle.
  constexpr std::size_t least_per_member = 14'000;
  // A larger U has left one core's cache, and is better read once a row than twice. A smaller one
  // is no quicker with a second core, even a near one.
  constexpr std::size_t most_for_direct = 100'000;
  // A larger one gains even from a worker that is far or asleep, and trying without it would cost
  // too much.
  constexpr std::size_t most_to_time = 1'000'000;
  // A segment this small is still in cache for the next row. Each one adds a partial gain to sum,
  // which is why a thread has only a few.
  constexpr std::size_t most_per_segment = 64'000;
  constexpr std::size_t most_segments_each = 4;
  // The sweep shrinks as n^2 / members, while summing the partial gains grows as n members. This
  // puts the best team for 784 features at 16, as the simulated mesh does.
  constexpr double members_per_root_width = 0.6;
  // Fetching the row and sending back its gain costs a worker this many for each feature, which the
  // calling thread takes on besides its share. An error either way leaves one side waiting.
  constexpr double transfer_per_feature = 30;

  const std::size_t width = arrays.width;
  const std::size_t elements = column_offset(width);
  if (arrays.transposed) transpose_tile(arrays);
  PendingUpdate plan;
  const auto balanced =
      static_cast<std::size_t>(members_per_root_width * std::sqrt(static_cast<double>(width)));
  const std::size_t most_members = std::min(elements / least_per_member, balanced);
  const std::size_t members =
      elements <= most_for_direct ? 1 : std::min(most_members, runtime::Context(n_jobs).threads());
  if (elements > most_for_direct) {
    plan.segments_each =
        std::min(most_segments_each, runtime::divide_up(elements / members, most_per_segment));
    const std::size_t segments = members * plan.segments_each;
    const double extra =
        transfer_per_feature * static_cast<double>(width) / static_cast<double>(elements);
    for (std::size_t segment = 0; segment <= segments; ++segment) {
      const double shares = static_cast<double>(segment) / static_cast<double>(plan.segments_each);
      const double work =
          (1.0 - extra) * shares / static_cast<double>(members) + extra * std::min(1.0, shares);
      // The work up to column j grows as j^2.
      const double panels = std::sqrt(work) * static_cast<double>(width) / tile_rows;
      plan.bounds.push_back(static_cast<std::size_t>(std::lround(panels)) * tile_rows);
    }
    for (auto& partials : plan.partials) partials.assign(segments * partial_stride(arrays), 0.0);
  }
  if (members > 1 && elements <= most_to_time) plan.timer.emplace();
  arrays.scratch_gain.assign((members + 1) * width, 0.0);
  // The careful sweep needs the most: three numbers for each column, and two for each of a group.
  arrays.scratch_coefficients.assign(3 * width + 2 * tile_rows, 0.0);
  arrays.scratch_row.assign(2 * width, 0.0);
  arrays.projection.assign(width, 0.0);
  arrays.pending = std::move(plan);
}

[[gnu::noinline]] void require_valid_row(std::span<const double> values, std::string_view name) {
  linalg::require_valid_values({values.data(), 1, values.size()}, name);
}

RowKernels row_kernels(const RidgeArrays& arrays) {
  return FITLET_DISPATCH(choose_kernels)(arrays);
}

bool would_need_care(const RidgeArrays& arrays, const double* x, const Observation& observation) {
  return FITLET_DISPATCH(row_needs_care)(arrays, x, observation);
}

double observe_carefully(RidgeArrays& arrays, const double* x, const double* y,
                         const Observation& observation, const double* penalty, double* predicted) {
  settle(arrays);
  return FITLET_DISPATCH(observe_row_carefully)(arrays, x, y, observation, penalty, predicted);
}

void transpose_tile(RidgeArrays& arrays) {
  for (std::size_t j = 0; j < tile_rows; ++j) {
    for (std::size_t i = 0; i < j; ++i)
      std::swap(arrays.upper[upper_offset(i, j)], arrays.upper[upper_offset(j, i)]);
  }
  arrays.transposed = !arrays.transposed;
}

void settle(RidgeArrays& arrays) {
  if (arrays.transposed) transpose_tile(arrays);
  if (arrays.pending.waiting) FITLET_DISPATCH(settle_pending)(arrays);
}

void centre_block(RidgeArrays& arrays, RowBlock& block) {
  FITLET_DISPATCH(centre_rows)(arrays, block);
}

void sweep_block_columns(RidgeArrays& arrays, std::size_t first, std::size_t end, RowBlock& block) {
  FITLET_DISPATCH(sweep_block)(arrays, first, end, block);
}

void finish_block(RidgeArrays& arrays, const RowBlock& block) {
  FITLET_DISPATCH(finish_rows)(arrays, block);
}

}  // namespace fitlet::ridge
#endif
