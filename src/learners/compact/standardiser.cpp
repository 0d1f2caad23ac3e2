#include "learners/compact/standardiser.hpp"

#include <algorithm>
#include <cmath>
#include <iterator>

#include "kernel/kernel_blocks.hpp"
#include "learners/compact/panel_steps.hpp"
#include "runtime/aligned.hpp"
#include "runtime/threads.hpp"

namespace fitlet::compact {
namespace {

/// The features are measured on rows that hold about this many values, or on all. With fewer, a
/// rare feature may seem constant; with more, sorting them takes as long as a small fit.
constexpr std::size_t values_to_measure = 1 << 20;
constexpr std::size_t most_rows_to_measure = 1 << 15;

/// A cell is wild if it lies this many times the range of the middle 90% of its feature's distinct
/// values beyond it. A lower factor would also catch long tails.
constexpr double wild_ranges = 10;

/// A feature's unit is its deviation, but at least its range divided by this. With more, a feature
/// that is seldom set outweighs the others when it is; with less, a long tail squeezes the bulk.
constexpr double most_units_in_range = 16;

/// Fewer features than this never share a scale: their own costs few bytes, and fits better.
constexpr std::size_t least_features_to_share = 65;

struct Extent {
  double mean = 0;
  double deviation = 0;
  double low = 0;
  double high = 0;

  [[nodiscard]] double range() const { return high - low; }
};

/// Of a feature that has these values, and 0 in the rest of `rows`.
Extent extent_of(std::vector<double>& values, std::size_t rows) {
  auto zeros = static_cast<double>(rows - values.size());
  if (zeros > 0) values.push_back(0);
  std::ranges::sort(values);
  std::vector<double> distinct;
  std::ranges::unique_copy(values, std::back_inserter(distinct));
  // Among three or more distinct values, the outermost could always be wild.
  const std::size_t tail = distinct.size() < 4 ? 0 : std::max<std::size_t>(1, distinct.size() / 20);
  const double low = distinct[tail];
  const double high = distinct[distinct.size() - 1 - tail];
  const double margin = wild_ranges * (high - low);
  std::erase_if(values,
                [&](double value) { return value < low - margin || value > high + margin; });

  // One zero is among the values, unless it was wild.
  zeros = std::ranges::binary_search(values, 0.0) ? zeros - 1 : 0;
  const double count = static_cast<double>(values.size()) + zeros;
  Extent extent{.low = values.front(), .high = values.back()};
  if (extent.range() == 0) return {extent.low, 0, extent.low, extent.low};
  for (const double value : values) extent.mean += value / count;
  const auto square = [&](double value) {
    const double deviation = (value - extent.mean) / extent.range();
    return deviation * deviation;
  };
  double squares = zeros > 0 ? zeros * square(0) : 0;
  for (const double value : values) squares += square(value);
  extent.deviation = std::sqrt(squares / count) * extent.range();
  return extent;
}

/// The range of all features together, if it is about that of a typical one; otherwise 0.
double shared_range(const std::vector<Extent>& extents) {
  std::vector<double> ranges;
  double low = HUGE_VAL;
  double high = -HUGE_VAL;
  for (const Extent& extent : extents) {
    if (extent.range() == 0) continue;
    ranges.push_back(extent.range());
    low = std::min(low, extent.low);
    high = std::max(high, extent.high);
  }
  if (ranges.size() < least_features_to_share) return 0;
  std::ranges::sort(ranges);
  return high - low <= 2 * ranges[ranges.size() / 2] ? high - low : 0;
}

}  // namespace

void Standardiser::load(const Samples& x, std::span<const RowIndex> rows, float* panel) const {
  const std::size_t columns = offsets.size();
  const std::size_t stride = runtime::round_up(columns, line_group);
  runtime::AlignedVector<double> factors(stride);
  std::ranges::copy(multipliers, factors.begin());
  runtime::AlignedVector<double> centred(line_group * stride);
  runtime::AlignedVector<float> scaled(centred.size());
  const linalg::Block block{centred.data(), line_group, columns, stride};
  for (std::size_t first = 0; first < rows.size(); first += line_group) {
    const auto group = linalg::block_of(rows, first / line_group, line_group);
    for (std::size_t r = 0, run = 0; r < group.size(); r += run) {
      run = linalg::run_length(group.subspan(r));
      linalg::load_samples(x, group[r], offsets.data(), block.part(r, 0, run, columns));
    }
    panel_steps().scale_rows(centred.data(), factors.data(), stride, scaled.data());
    kernel::kernel_steps<float>().transpose({scaled.data(), line_group, columns, stride},
                                            panel + first, panel_rows);
  }
}

Standardiser measure_features(const Samples& x, std::span<const RowIndex> rows,
                              const runtime::Context& context) {
  std::vector<std::vector<double>> columns(x.columns());
  std::size_t count = 0;
  for (std::size_t values = 0;
       count < std::min(rows.size(), most_rows_to_measure) && values < values_to_measure; ++count) {
    for_each_entry(x, rows[count], [&](std::size_t j, double value) {
      columns[j].push_back(value);
      ++values;
    });
  }
  std::vector<Extent> extents(columns.size());
  constexpr double cost_to_sort = 500;
  runtime::parallel_for(
      columns.size(), context.for_work(cost_to_sort * static_cast<double>(count)),
      [&](std::size_t j, std::size_t /*member*/) { extents[j] = extent_of(columns[j], count); });

  const double shared = shared_range(extents);
  Standardiser result{.shared = shared > 0};
  double variance = 0;
  for (const Extent& extent : extents) {
    const double unit =
        result.shared ? shared : std::max(extent.deviation, extent.range() / most_units_in_range);
    result.offsets.push_back(extent.mean);
    result.multipliers.push_back(std::isnormal(extent.range()) ? 1 / unit : 0);
    variance += std::pow(extent.deviation * result.multipliers.back(), 2);
  }
  for (std::size_t j = 0; j < extents.size(); ++j) {
    const auto [mean, deviation, low, high] = extents[j];
    double& multiplier = result.multipliers[j];
    if (multiplier > 0) multiplier /= std::sqrt(variance);
    result.spreads.push_back(static_cast<float>(deviation * multiplier));
    const double farthest = result.shared ? shared : std::max(high - mean, mean - low);
    result.reach = std::max(result.reach, farthest * multiplier);
  }
  return result;
}

}  // namespace fitlet::compact
