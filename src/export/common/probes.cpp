#include "export/common/probes.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>
#include <numeric>
#include <random>

#include "export/common/inputs.hpp"
#include "linalg/select_rows.hpp"

namespace fitlet::exporting {
namespace {

// Probes reach this many spreads from the centre, which gives them about the data's own variance.
constexpr double reach = 1.5;
// A probe is at most this far from its support vector, as the exponent of a distance kernel.
// Further out the scores would all be the intercept, and the self-test would miss a wrong table.
constexpr double largest_exponent = 0.5;
// It moves each feature by at most this share of its spread, and so stays among the data.
constexpr double largest_move = 0.5;
// A feature that did not vary gets this spread, and every feature at least this share of its size,
// so that rounding never leaves a probe on a training value.
constexpr double spread_of_a_constant = 1.0 / 16;
constexpr double least_relative_spread = 0x1p-40;

// The same numbers in every export, on every platform.
// NOLINTNEXTLINE(bugprone-random-generator-seed): exports must repeat.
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
  std::minstd_rand random_;
};

// All over the extent, for a linear map.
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

// Near the vectors, where the kernel is not yet 0. The header holds those vectors anyway.
Matrix probes_near_vectors(const KernelExpansion& expansion, const Extent& extent) {
  const Samples vectors(expansion.vectors);
  if (vectors.rows() == 0) return probes_within(extent);

  double share = largest_move;
  if (depends_on_distance(expansion.kernel.type)) {
    const double power = expansion.kernel.type == KernelType::rbf ? 2 : 1;
    double exponent = 0;
    for (const double spread : extent.spread)
      exponent += expansion.kernel.gamma * std::pow(spread, power);
    share = std::min(share, std::pow(largest_exponent / exponent, 1 / power));
  }
  Matrix probes(probe_count, vectors.columns());
  Noise noise;
  for (std::size_t row = 0; row < probe_count; ++row) {
    linalg::read_row(vectors, noise.below(vectors.rows()), probes.row(row));
    for (std::size_t j = 0; j < vectors.columns(); ++j) {
      probes(row, j) += share * noise.clear_of_zero() * extent.spread[j];
    }
  }
  return probes;
}

// The shortest scaled features that the map projects to about `point`, by Kaczmarz's method.
std::vector<double> projecting_to(const RadialMap& map, std::span<const double> point) {
  // With fewer, probes fall short of their centres if the projection's rows are alike; more cost
  // time.
  constexpr int sweeps = 8;
  std::vector<double> q(map.offsets.size());
  for (int sweep = 0; sweep < sweeps; ++sweep) {
    for (std::size_t d = 0; d < point.size(); ++d) {
      const std::span<const double> row = map.projection.row(d);
      const double norm = std::inner_product(row.begin(), row.end(), row.begin(), 0.0);
      const double found = std::inner_product(row.begin(), row.end(), q.begin(), 0.0);
      for (std::size_t j = 0; norm > 0 && j < q.size(); ++j) {
        q[j] += (point[d] - found) / norm * row[j];
      }
    }
  }
  return q;
}

Matrix probes_near_centers(const RadialMap& map) {
  const std::size_t dimensions = map.centers.columns();
  Matrix probes(probe_count, map.offsets.size());
  Noise noise;
  for (std::size_t row = 0; row < probe_count; ++row) {
    const std::size_t center = noise.below(map.centers.rows());
    const double move =
        std::sqrt(largest_exponent / map.gammas[center] / static_cast<double>(dimensions));
    std::vector<double> q(dimensions);
    for (std::size_t d = 0; d < dimensions; ++d) {
      q[d] = map.centers(center, d) + move * noise.clear_of_zero();
    }
    if (map.projection.rows() > 0) q = projecting_to(map, q);
    for (std::size_t j = 0; j < q.size(); ++j) {
      probes(row, j) = map.offsets[j] + (map.multipliers[j] != 0 ? q[j] / map.multipliers[j] : 0);
    }
  }
  return probes;
}

// Where the tables' centres lie, and how wide they are. It has no weights.
RadialMap geometry_of(const CompactTables& tables) {
  const CompactShape& shape = tables.shape;
  RadialMap map{.projection = Matrix(shape.projected, shape.features),
                .centers = Matrix(shape.centers, shape.dimensions())};
  for (std::size_t j = 0; j < shape.features; ++j) {
    map.offsets.push_back(tables.offset(j));
    map.multipliers.push_back(tables.multiplier(j));
  }
  const auto times = [](double factor) { return std::bind_front(std::multiplies(), factor); };
  const auto unshifted = times(std::exp2(-tables.projection_shift));
  std::ranges::transform(tables.projection, map.projection.values().begin(), unshifted);
  std::ranges::transform(tables.centers, map.centers.values().begin(),
                         times(std::exp2(8 - shape.center_bits)));
  for (std::size_t at = 0; shape.projected > 0 && at < tables.centers.size(); ++at) {
    map.centers.values()[at] -= unshifted(tables.projection_biases[at % shape.projected]);
  }
  std::ranges::transform(tables.widths, std::back_inserter(map.gammas),
                         times(std::numbers::ln2 * std::exp2(-tables.width_shift)));
  return map;
}

// The scaled features at the columns' means, where the schema has those; otherwise at 0.
Matrix centre_of_columns(const Model& model) {
  const Inputs inputs(model.schema);
  if (inputs.plain()) return {1, inputs.features};
  Matrix means(1, inputs.count());
  for (std::size_t i = 0; i < inputs.count(); ++i) {
    const double unknown = inputs.category_counts[i] == 0 ? 0.0 : -1.0;
    means(0, i) = std::isnan(inputs.fills[i]) ? unknown : inputs.fills[i];
  }
  return std::get<Matrix>(model.transform(inputs.encode(means)));
}

// Random features hide their inputs' means from the learner. So half of the probes lie within a
// width of the kernel from `centre`, and the others as far out as the largest input.
Matrix probes_for_random_features(const LinearMap& map, const Matrix& centre) {
  const Matrix& frequencies = map.random_features->frequencies();
  const auto values = frequencies.values();
  // The squares of a frequency vector sum to about 2 gamma for each input.
  const double squares = std::inner_product(values.begin(), values.end(), values.begin(), 0.0);
  const double kernel_width = std::sqrt(2 * static_cast<double>(frequencies.rows()) / squares);
  Matrix probes(probe_count, frequencies.columns());
  Noise noise;
  for (std::size_t row = 0; row < probe_count; ++row) {
    const bool far = row % 2 == 1 && map.largest_input > 0;
    for (std::size_t j = 0; j < probes.columns(); ++j) {
      probes(row, j) = far ? map.largest_input * noise.uniform()
                           : centre(0, j) + reach * kernel_width * noise.uniform();
    }
  }
  return probes;
}

}  // namespace

Extent::Extent(const ScoringForm& form) : centre(form.means), spread(form.spreads) {
  for (std::size_t j = 0; j < centre.size(); ++j) {
    const double wanted = std::max(spread[j] > 0 ? spread[j] : spread_of_a_constant,
                                   least_relative_spread * std::fabs(centre[j]));
    spread[j] = std::exp2(std::round(std::log2(wanted)));
    centre[j] = std::round(centre[j] / spread[j]) * spread[j];
  }
}

Matrix make_probes(const Model& model, const ScoringForm& form) {
  if (const auto* const expansion = std::get_if<KernelExpansion>(&form.map)) {
    return probes_near_vectors(*expansion, Extent(form));
  }
  if (const auto* const map = std::get_if<RadialMap>(&form.map)) return probes_near_centers(*map);
  if (const auto* const tables = std::get_if<CompactTables>(&form.map)) {
    return probes_near_centers(geometry_of(*tables));
  }
  const auto& linear = std::get<LinearMap>(form.map);
  return linear.random_features ? probes_for_random_features(linear, centre_of_columns(model))
                                : probes_within(Extent(form));
}

bool probes_reach_the_data(const Model& model, const ScoringForm& form) {
  const auto* const linear = std::get_if<LinearMap>(&form.map);
  return linear == nullptr || !linear->random_features || linear->largest_input > 0 ||
         model.scaler.scaling != Scaling::none || !Inputs(model.schema).plain();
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

}  // namespace fitlet::exporting
