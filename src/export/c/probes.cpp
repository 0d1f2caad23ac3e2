#include "export/c/probes.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <random>

#include "export/c/columns.hpp"
#include "learners/fixed/inputs.hpp"

namespace fitlet::c_export {

Matrix probes_of(const SvmModel& model) {
  const Samples vectors(model.support_vectors);
  Matrix probes(probe_count, model.features);
  if (vectors.rows() == 0) return probes;
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): exports must repeat.
  std::vector<double> other(model.features);
  for (std::size_t row = 0; row < probe_count; ++row) {
    fixed::read_row(vectors, random() % vectors.rows(), probes.row(row));
    fixed::read_row(vectors, random() % vectors.rows(), other);
    // An irrational share, so that no probe lies halfway between two fixed-point values.
    const double share = row % 2 == 0 ? std::numbers::inv_pi : std::numbers::inv_pi / 16;
    for (std::size_t j = 0; j < model.features; ++j) {
      probes(row, j) += share * (other[j] - probes(row, j));
    }
  }
  return probes;
}

Matrix probes_of(const RidgeState& state) {
  const bool mapped = !state.phases.empty();
  const std::size_t features = mapped ? state.frequencies.columns() : state.coef.columns();
  Matrix probes(probe_count, features);
  std::minstd_rand random;  // NOLINT(bugprone-random-generator-seed): exports must repeat.
  for (std::size_t row = 0; row < probe_count; ++row) {
    for (std::size_t j = 0; j < features; ++j) {
      const double noise = 3.0 * static_cast<double>(random()) / std::minstd_rand::max() - 1.5;
      if (mapped) {
        probes(row, j) = noise / std::sqrt(state.options.gamma * static_cast<double>(features));
      } else if (state.kept_rows.rows() > 0) {
        probes(row, j) = state.kept_rows(row % state.kept_rows.rows(), j);
      } else {
        // 1 / D is the sum of squares that the features before this one leave unexplained.
        const double squares = state.diagonal.empty() ? 1.0 : 1 / state.diagonal[j];
        probes(row, j) =
            state.means(0, j) + noise * std::sqrt(squares / std::max(state.weight_sum, 1.0));
      }
    }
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
  }
  return rows;
}

}  // namespace fitlet::c_export
