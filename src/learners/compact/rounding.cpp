#include "learners/compact/rounding.hpp"

#include <algorithm>
#include <cmath>

#include "learners/common/shuffle.hpp"

namespace fitlet::compact {
namespace {

/// The steps that are tried for a grid: from the one that clamps nothing, each this share of the
/// last, down to a tenth of it. Finer trials change nothing that the descent does not mend.
constexpr double step_ratio = 0.9;
constexpr int steps_to_try = 22;

/// The scale of a table whose values are all 0, or nearly.
constexpr double least_magnitude = 1e-6;

constexpr double widest_width = 255;

std::vector<double> values_of(const Network& network, const Table& table) {
  std::vector<double> values;
  table.for_each([&](std::size_t at) { values.push_back(network.values[at]); });
  return values;
}

double largest_magnitude(std::span<const double> values) {
  double largest = 0;
  for (const double value : values) largest = std::max(largest, std::abs(value));
  return largest;
}

}  // namespace

double Rounding::Grid::code(double value) const {
  return std::rint(std::clamp(value / step, least, most));
}

Rounding::Grid Rounding::grid_for(std::span<const double> values, int bits) {
  const double most = std::ldexp(1.0, bits - 1) - 1;
  const double largest = largest_magnitude(values);
  Grid grid{(largest > 0 ? largest : least_magnitude) / most, -most - 1, most};
  Grid best = grid;
  double least_error = HUGE_VAL;
  for (int tried = 0; tried < steps_to_try; ++tried, grid.step *= step_ratio) {
    double error = 0;
    for (const double value : values) error += std::pow(value - grid.code(value) * grid.step, 2);
    if (error >= least_error) continue;
    least_error = error;
    best = grid;
  }
  return best;
}

/// The length in z of one code, of which a centre of 4 bits moves 16 at a time.
double Rounding::center_code_step() const {
  return std::ldexp(centers_.step, shape_.center_bits - 8);
}

Rounding::Rounding(const Network& network, const CompactShape& shape, std::uint64_t seed)
    : shape_(shape),
      projection_(grid_for(values_of(network, network.metric), shape.center_bits)),
      centers_(grid_for(values_of(network, network.centers), shape.center_bits)),
      weights_(grid_for(values_of(network, network.weights), shape.weight_bits)) {
  // The factor of 2 leaves a metric that is not frozen room to grow.
  const double finest = 2 * largest_magnitude(values_of(network, network.metric));
  if (shape.projected == 0) {
    centers_.step *= std::max(1.0, finest / most_codes_per_unit / center_code_step());
  }
  const double per_code = std::pow(center_code_step(), 2);
  const double sharpest = std::exp2(std::ranges::max(values_of(network, network.log_sharpness)));
  width_shift_ = std::clamp(std::ilogb(widest_width / (sharpest * per_code)),
                            CompactTables::least_width_shift, CompactTables::most_width_shift);
  sharpness_ = {std::ldexp(1 / per_code, -width_shift_), 1, widest_width};

  const auto add = [&](std::size_t at) { order_.push_back(static_cast<std::uint32_t>(at)); };
  if (shape.projected > 0) network.metric.for_each(add);
  network.centers.for_each(add);
  network.log_sharpness.for_each(add);
  network.weights.for_each(add);
  std::mt19937_64 random(seed);
  learners::shuffle(std::span(order_), random);
}

void Rounding::freeze(double share, Network& network, Floats& mobility) {
  const auto end =
      static_cast<std::size_t>(std::min(share, 1.0) * static_cast<double>(order_.size()));
  for (; frozen_ < end; ++frozen_) {
    const std::size_t at = order_[frozen_];
    float& value = network.values[at];
    mobility[at] = 0;
    if (at >= network.log_sharpness.start && at < network.log_sharpness.end()) {
      value = static_cast<float>(std::log2(sharpness_.code(std::exp2(value)) * sharpness_.step));
      continue;
    }
    const Grid& grid = at < network.metric.end()    ? projection_
                       : at < network.centers.end() ? centers_
                                                    : weights_;
    value = static_cast<float>(grid.code(value) * grid.step);
  }
}

void Rounding::fill_scaler(const Network& network, const Standardiser& standardiser,
                           CompactTables& tables) const {
  std::vector<double> offsets = standardiser.offsets;
  std::vector<double> multipliers = standardiser.multipliers;
  if (shape_.projected == 0) {
    for (std::size_t j = 0; j < shape_.features; ++j) {
      const double codes = network.values[network.metric.at(0, j)] / center_code_step();
      multipliers[j] *= std::min(codes, most_codes_per_unit);
    }
    tables.set_scaler(offsets, multipliers);
    return;
  }
  // The codes are made as fine as their range allows, and the shift takes that gain out again.
  const double gain = projection_.step / center_code_step();
  const double most = std::min(most_codes_per_unit, CompactTables::most_code / standardiser.reach);
  tables.projection_shift = std::clamp(std::ilogb(most / gain), 0, 24);
  const double codes = std::min(std::ldexp(gain, tables.projection_shift), most_codes_per_unit);
  for (double& multiplier : multipliers) multiplier *= codes;
  if (shape_.shared_scaler) {
    // Any feature that is not constant stands for all.
    const auto one =
        static_cast<std::size_t>(std::ranges::max_element(multipliers) - multipliers.begin());
    offsets = {offsets[one]};
    multipliers = {multipliers[one]};
  }
  tables.set_scaler(offsets, multipliers);

  // The biases take off what is left of each feature's mean.
  for (std::size_t a = 0; a < shape_.projected; ++a) {
    double bias = 0;
    for (std::size_t j = 0; j < shape_.features; ++j) {
      const bool constant = standardiser.multipliers[j] == 0;
      const double code = constant ? 0 : projection_.code(network.values[network.metric.at(a, j)]);
      tables.projection.push_back(static_cast<std::int8_t>(code));
      bias -= code * (standardiser.offsets[j] - tables.offset(j)) * tables.multiplier(j);
    }
    tables.projection_biases.push_back(static_cast<std::int32_t>(std::lround(bias)));
  }
}

CompactTables Rounding::tables(const Network& network, const CompactModel& model,
                               const TrainingSet& set) const {
  CompactTables tables{.shape = shape_, .width_shift = width_shift_};
  fill_scaler(network, set.standardiser, tables);
  for (const double value : model.map.centers.values()) {
    tables.centers.push_back(static_cast<std::int8_t>(centers_.code(value)));
  }
  for (const double log_sharpness : values_of(network, network.log_sharpness)) {
    tables.widths.push_back(static_cast<std::uint8_t>(sharpness_.code(std::exp2(log_sharpness))));
  }
  for (const double value : values_of(network, network.weights)) {
    tables.weights.push_back(static_cast<std::int8_t>(weights_.code(value)));
  }
  double unit = weights_.step * set.target_spread;
  if (std::ranges::count(tables.weights, 0) == std::ssize(tables.weights)) {
    // Constant targets leave no weights, so the unit has only to suit the intercept.
    const double largest = largest_magnitude(model.intercepts);
    unit = least_magnitude * (largest > 0 ? largest : 1);
  }
  tables.set_outputs(unit, model.intercepts);
  return tables;
}

void round_weights(CompactModel& model) {
  CompactTables& tables = *model.tables;
  const std::span<const double> weights = model.map.weights.values();
  const Rounding::Grid grid = Rounding::grid_for(weights, tables.shape.weight_bits);
  std::ranges::transform(weights, tables.weights.begin(), [&](double weight) {
    return static_cast<std::int8_t>(grid.code(weight));
  });
  tables.set_outputs(grid.step, model.intercepts);
}

}  // namespace fitlet::compact
