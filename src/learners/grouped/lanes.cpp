#include "learners/grouped/lanes.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>

#include "linalg/targets.hpp"
#include "runtime/context.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "learners/grouped/lanes.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "learners/grouped/lane_update-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace fitlet::grouped::HWY_NAMESPACE {

/// Takes runs through the lanes. A lane whose run ends takes the next, so runs may differ in
/// length.
template <class Real, std::size_t Features>
class LaneLearner {
 public:
  LaneLearner(Records& records, const Layout& layout, const RidgeOptions& options,
              const Block& block)
      : records_(records), options_(options), block_(block), update_(record_, layout, options) {
    std::fill_n(record_, update_.layout().size(), Real(1.0));
  }

  std::vector<Run> learn(std::span<const Run> runs) {
    const runtime::Context context;
    for (auto next = runs.begin();;) {
      unsigned fresh = 0;
      Index steps = tile_rows;
      for (std::size_t k = 0; k < width; ++k) {
        for (; lanes_[k].left == 0 && next != runs.end(); ++next) {
          if (start(k, *next)) fresh |= 1U << k;
          if (runs.end() - next > records_ahead) prefetch_record(next[records_ahead].group);
        }
        if (lanes_[k].left != 0) steps = std::min(steps, lanes_[k].left);
      }
      if (busy_ == 0) return std::move(declined_);
      context.poll();
      load_records(fresh);
      load_rows(steps);
      for (Index step = 0; step < steps; ++step) {
        Real* const row = tile_[step];
        row[target] = update_.learn_row(row, row[target], row[weight]);
        if (update_.layout().forgets) top_up_penalty();
      }
      finish_rows(steps);
    }
  }

 private:
  static constexpr std::size_t width = std::same_as<Real, Lanes> ? f64_lanes : 1;
  static constexpr unsigned all_lanes = (1U << width) - 1;
  static constexpr std::size_t capacity = Features != 0 ? Features : most_lane_features;
  /// The places in a row of the tile. The prediction overwrites the target.
  static constexpr std::size_t target = capacity;
  static constexpr std::size_t weight = capacity + 1;

  /// Rows are gathered this many at a time. With fewer, a vector is loaded while its lanes are
  /// still being stored, which stalls; with more, the tile leaves the first-level cache.
  static constexpr Index tile_rows = 16;
  /// A nearer record would not arrive from memory in time.
  static constexpr std::ptrdiff_t records_ahead = 16;
  /// A first row is its own mean, so the update cannot see a fill value in it. OnlineRidge knows
  /// them, and is given any that may be one; a lower limit only gives it more.
  static constexpr double most_plain_first_value = 1e15;

  struct Lane {
    Run run{};
    double* record = nullptr;
    /// The place of the next row, and the number of rows from there on.
    Index place = 0;
    Index left = 0;
    embedded::TopUpSchedule schedule{};
  };

  static double& in_lane(Real& number, std::size_t k) {
    return reinterpret_cast<double*>(&number)[k];
  }

  void prefetch_record(Index group) const {
    constexpr std::size_t line = runtime::line_bytes / sizeof(double);
    const std::size_t size = std::min(update_.layout().size(), 4 * line);
    for (std::size_t i = 0; i < size; i += line) __builtin_prefetch(records_[group] + i, 1);
  }

  bool start(std::size_t k, const Run& run) {
    const Layout layout = update_.layout();
    double* const record = records_[run.group];
    for (std::size_t j = 0; record[Layout::weight_sum] == 0.0 && j < layout.features; ++j) {
      if (std::fabs(block_.feature(block_.row_at(run.first), j)) <= most_plain_first_value)
        continue;
      declined_.push_back(run);
      return false;
    }
    Lane& lane = lanes_[k];
    lane.run = run;
    lane.record = record;
    lane.place = run.first;
    lane.left = run.count;
    if (layout.forgets) {
      lane.schedule = {static_cast<std::uint32_t>(layout.features), options_.forgetting,
                       static_cast<std::uint64_t>(record[Layout::rows_seen])};
    }
    busy_ |= 1U << k;
    return true;
  }

  /// The numbers of a record that move by transposing squares, if all lanes take part.
  [[nodiscard]] std::size_t in_squares(unsigned chosen) const {
    return width > 1 && chosen == all_lanes ? update_.layout().size() / width * width : 0;
  }

  void load_records(unsigned chosen) {
    const std::size_t squared = in_squares(chosen);
    if constexpr (width > 1) {
      for (std::size_t i = 0; i < squared; i += width) {
        VecF64 square[width];
        for (std::size_t k = 0; k < width; ++k) square[k] = hn::LoadU(f64, lanes_[k].record + i);
        transpose(f64, square);
        for (std::size_t k = 0; k < width; ++k) record_[i + k] = square[k];
      }
    }
    for (const std::size_t size = update_.layout().size(); chosen != 0; chosen &= chosen - 1) {
      const auto k = static_cast<std::size_t>(std::countr_zero(chosen));
      for (std::size_t i = squared; i < size; ++i) in_lane(record_[i], k) = lanes_[k].record[i];
    }
  }

  void store_records(unsigned chosen) {
    const std::size_t squared = in_squares(chosen);
    if constexpr (width > 1) {
      for (std::size_t i = 0; i < squared; i += width) {
        VecF64 square[width];
        for (std::size_t k = 0; k < width; ++k) square[k] = record_[i + k].values;
        transpose(f64, square);
        for (std::size_t k = 0; k < width; ++k) hn::StoreU(square[k], f64, lanes_[k].record + i);
      }
    }
    for (const std::size_t size = update_.layout().size(); chosen != 0; chosen &= chosen - 1) {
      const auto k = static_cast<std::size_t>(std::countr_zero(chosen));
      for (std::size_t i = squared; i < size; ++i) lanes_[k].record[i] = in_lane(record_[i], k);
    }
  }

  /// An idle lane repeats a busy one's rows, and nothing reads what it makes of them.
  void load_rows(Index steps) {
    const Block block = block_;
    const std::size_t features = update_.layout().features;
    for (std::size_t k = 0; k < width; ++k) {
      const Lane& lane = lanes_[lanes_[k].left != 0 ? k : std::countr_zero(busy_)];
      for (Index step = 0; step < steps; ++step) {
        const std::size_t row = block.row_at(lane.place + step);
        for (std::size_t j = 0; j < features; ++j)
          in_lane(tile_[step][j], k) = block.feature(row, j);
        in_lane(tile_[step][target], k) = block.y[row];
        in_lane(tile_[step][weight], k) = block.weight(row);
        // The processor cannot guess where scattered rows lie.
        if (block.order == nullptr || step + tile_rows >= lane.left) continue;
        const auto later = static_cast<std::ptrdiff_t>(block.order[lane.place + step + tile_rows]);
        __builtin_prefetch(block.x + later * block.row_stride);
        __builtin_prefetch(block.y + later);
      }
    }
  }

  void top_up_penalty() {
    const Layout layout = update_.layout();
    Real* const penalty = record_ + layout.penalty();
    for (std::size_t j = 0; j < layout.features; ++j) penalty[j] = penalty[j] * options_.forgetting;
    // Each group has its own schedule, with a bit for each feature that falls due.
    std::uint64_t due[width] = {};
    std::uint64_t any = 0;
    for (std::size_t k = 0; k < width; ++k) {
      if (lanes_[k].left == 0) continue;
      lanes_[k].schedule.advance([&](std::size_t j) { due[k] |= std::uint64_t{1} << j; });
      any |= due[k];
    }
    for (; any != 0; any &= any - 1) {
      const auto j = static_cast<std::size_t>(std::countr_zero(any));
      Real amount = embedded::TopUpSchedule::ceiling * options_.alpha - penalty[j];
      for (std::size_t k = 0; k < width; ++k) {
        if ((due[k] >> j & 1U) == 0) in_lane(amount, k) = 0.0;
      }
      update_.add_penalty(j, amount);
    }
  }

  /// Hands out the predictions, and frees the lanes whose runs have ended or need care.
  void finish_rows(Index steps) {
    record_[Layout::rows_seen] = record_[Layout::rows_seen] + static_cast<double>(steps);
    unsigned ended = 0;
    for (std::size_t k = 0; k < width; ++k) {
      Lane& lane = lanes_[k];
      if (lane.left == 0) continue;
      for (Index step = 0; block_.predicted != nullptr && step < steps; ++step)
        block_.predicted[block_.row_at(lane.place + step)] = in_lane(tile_[step][target], k);
      lane.place += steps;
      lane.left -= steps;
      if (in_lane(update_.needs_care, k) > 0.0) [[unlikely]] {
        declined_.push_back(lane.run);
        lane.left = 0;
        busy_ &= ~(1U << k);
      } else if (lane.left == 0) {
        ended |= 1U << k;
      }
    }
    update_.needs_care = 0.0;
    store_records(ended);
    busy_ &= ~ended;
  }

  Real record_[Layout{capacity, true}.size()];
  Real tile_[tile_rows][capacity + 2];
  Records& records_;
  const RidgeOptions& options_;
  const Block& block_;
  LaneUpdate<Real, Features> update_;
  Lane lanes_[width];
  /// A bit for each lane that has a run.
  unsigned busy_ = 0;
  std::vector<Run> declined_;
};

template <class Real, std::size_t Features>
HWY_NOINLINE HWY_FLATTEN std::vector<Run> learn_as(Records& records, const Layout& layout,
                                                   const RidgeOptions& options, const Block& block,
                                                   std::span<const Run> runs) {
  return LaneLearner<Real, Features>(records, layout, options, block).learn(runs);
}

std::vector<Run> learn_runs(Records& records, const Layout& layout, const RidgeOptions& options,
                            const Block& block, std::span<const Run> runs) {
  // With more features than these, the loops' own cost no longer shows.
  const auto learn = runs.size() == 1       ? learn_as<double, 0>
                     : layout.features == 1 ? learn_as<Lanes, 1>
                     : layout.features == 2 ? learn_as<Lanes, 2>
                     : layout.features == 3 ? learn_as<Lanes, 3>
                     : layout.features == 4 ? learn_as<Lanes, 4>
                                            : learn_as<Lanes, 0>;
  return learn(records, layout, options, block, runs);
}

}  // namespace fitlet::grouped::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitlet::grouped {

std::vector<Run> learn_in_lanes(Records& records, const Layout& layout, const RidgeOptions& options,
                                const Block& block, std::span<const Run> runs) {
  return FITLET_DISPATCH(learn_runs)(records, layout, options, block, runs);
}

}  // namespace fitlet::grouped
#endif
