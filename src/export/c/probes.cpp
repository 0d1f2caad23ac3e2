#include "export/c/probes.hpp"

#include <algorithm>
#include <cmath>

#include <random>
#include <utility>

#include "export/c/columns.hpp"
#include "linalg/select_rows.hpp"

namespace fitlet::c_export {

namespace {

// Probes reach this many spreads from the centre, which gives them about the data's own variance.
constexpr double reach = 1.5;
// A probe is at most this far from its support vector, as the exponent of a distance kernel.
// Further out the scores would all be the intercept, and the self-test would miss a wrong table.
constexpr double largest_exponent = 0.5;

// The same numbers in every export, on every platform.
class Noise {
 public:
  /// From -1 to 1.
  double uniform() { return 2.0 * static_cast<double>(random_()) / std::minstd_rand::max() - 1; }
  /// The same without the middle half.
  double clear_of_zero() {
    const double value = uniform();
    return (value + std::copysign(1.0, value)) / 2;
  }
  std::size_t below(std::size_t count) { return random_() % count; }

 private:
  std::minstd_rand random_;  // NOLINT(bugprone-random-generator-seed): exports must repeat.
};

}  // namespace

Extent::Extent(std::vector<double> means, std::vector<double> deviations)
    : centre(std::move(means)), spread(std::move(deviations)) {
  for (std::size_t j = 0; j < centre.size(); ++j) {
    // A constant feature is moved too, and every feature by more than its rounding.
    const double least = spread[j] > 0 ? 0x1p-40 * std::fabs(centre[j]) : 1.0 / 16;
    spread[j] = std::exp2(std::round(std::log2(std::max(spread[j], least))));
    centre[j] = std::round(centre[j] / spread[j]) * spread[j];
  }
}

Extent extent_of(const SvmModel& model) {
  const Samples vectors(model.support_vectors);
  std::vector<double> means(model.features);
  std::vector<double> squares(model.features);
  std::vector<double> values(model.features);
  // Welford's update.
  for (std::size_t row = 0; row < vectors.rows(); ++row) {
    linalg::read_row(vectors, row, values);
    for (std::size_t j = 0; j < values.size(); ++j) {
      const double gap = values[j] - means[j];
      means[j] += gap / static_cast<double>(row + 1);
      squares[j] += gap * (values[j] - means[j]) / static_cast<double>(vectors.rows());
    }
  }
  for (double& square : squares) square = std::sqrt(square);
  return {std::move(means), std::move(squares)};
}

Extent extent_of(const RidgeState& state) {
  const std::size_t features = state.coef.columns();
  std::vector<double> deviations(features);
  for (std::size_t j = 0; j < features; ++j) {
    // 1 / D is the sum of squares that the features before this one leave unexplained.
    double squares = state.diagonal.empty() ? 0.0 : 1 / state.diagonal[j];
    for (std::size_t row = 0; state.diagonal.empty() && row < state.kept_rows.rows(); ++row) {
      squares += std::pow(state.kept_rows(row, j) - state.means(0, j), 2);
    }
    deviations[j] = std::sqrt(squares / std::max(state.weight_sum, 1.0));
  }
  const auto means = state.means.row(0).first(features);
  return {{means.begin(), means.end()}, std::move(deviations)};
}

Matrix probes_within(const Extent& extent) {
  Matrix probes(probe_count, extent.centre.size());
  Noise noise;
  for (std::size_t row = 0; row < probe_count; ++row) {
    for (std::size_t j = 0; j < probes.columns(); ++j) {
      probes(row, j) = extent.centre[j] + reach * noise.uniform() * extent.spread[j];
    }
  }
  return probes;
}

Matrix probes_near_vectors(const SvmModel& model) {
  const Samples vectors(model.support_vectors);
  const Extent extent = extent_of(model);
  if (vectors.rows() == 0) return probes_within(extent);
  // Each feature moves by up to this share of its spread.
  double share = 0.5;
  if (depends_on_distance(model.kernel.type)) {
    const double power = model.kernel.type == KernelType::rbf ? 2 : 1;
    double exponent = 0;
    for (const double spread : extent.spread)
      exponent += model.kernel.gamma * std::pow(spread, power);
    share = std::min(share, std::pow(largest_exponent / exponent, 1 / power));
  }
  Matrix probes(probe_count, model.features);
  Noise noise;
  for (std::size_t row = 0; row < probe_count; ++row) {
    linalg::read_row(vectors, noise.below(vectors.rows()), probes.row(row));
    for (std::size_t j = 0; j < model.features; ++j) {
      probes(row, j) += share * noise.clear_of_zero() * extent.spread[j];
    }
  }
  return probes;
}

Matrix probes_for_random_features(const RidgeState& state) {
  const std::size_t features = state.frequencies.columns();
  const double kernel_width = 1 / std::sqrt(state.options.gamma * static_cast<double>(features));
  Matrix probes(probe_count, features);
  Noise noise;
  for (std::size_t row = 0; row < probe_count; ++row) {
    for (double& value : probes.row(row)) value = reach * kernel_width * noise.uniform();
  }
  return probes;
}

void move_to_means(const Model& model, Matrix& features) {
  const Inputs inputs(model.schema);
  if (inputs.plain()) return;
  Matrix means(1, inputs.count());
  for (std::size_t i = 0; i < inputs.count(); ++i) {
    const double unknown = inputs.category_counts[i] == 0 ? 0.0 : -1.0;
    const bool known = inputs.category_counts[i] == 0 && !std::isnan(inputs.fills[i]);
    means(0, i) = known ? inputs.fills[i] : unknown;
  }
  const Matrix centre = std::get<Matrix>(model.transform(inputs.encode(means)));
  for (std::size_t row = 0; row < features.rows(); ++row) {
    for (std::size_t j = 0; j < features.columns(); ++j) features(row, j) += centre(0, j);
  }
}

Matrix as_inputs(const Model& model, const Matrix& features) {
  const Inputs inputs(model.schema);
  const Scaler& scaler = model.scaler;
  Matrix rows(features.rows(), inputs.count());
  for (std::size_t row = 0; row < features.rows(); ++row) {
    std::vector<double> x(features.row(row).begin(), features.row(row).end());
    for (std::size_t j = 0; j < scaler.scale.size(); ++j) {
      x[j] = x[j] * scaler.scale[j] + scaler.offset[j];
    }
    auto first = x.begin();
    for (std::size_t i = 0; i < inputs.count(); ++i) {
      const std::int64_t categories = inputs.category_counts[i];
      rows(row, i) = categories == 0
                         ? *first
                         : static_cast<double>(std::max_element(first, first + categories) - first);
      first += std::max<std::int64_t>(categories, 1);
    }
    if (inputs.count() > 1 && std::ranges::min(inputs.category_counts) > 0) {
      rows(row, row % inputs.count()) = -1;
    }
  }
  return rows;
}

}  // namespace fitlet::c_export
