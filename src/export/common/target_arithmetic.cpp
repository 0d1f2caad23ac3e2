#include "export/common/target_arithmetic.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "export/common/probes.hpp"
#include "learners/common/pairs.hpp"
#include "learners/common/shuffle.hpp"

namespace fitlet::exporting {
namespace {

/// What a replay needs beside the map.
struct Replay {
  Origin origin;
  bool by_products;
  /// What a distance by products is measured from. Empty stands for 0.
  std::vector<double> centre;
};

template <class Real>
Real distance_by_products(const std::vector<Real>& x, std::span<const double> vector,
                          std::span<const double> centre) {
  Real own_square = 0;
  Real product = 0;
  double stored_square = 0;
  for (std::size_t j = 0; j < x.size(); ++j) {
    const auto middle = static_cast<Real>(centre.empty() ? 0 : centre[j]);
    own_square += (x[j] - middle) * (x[j] - middle);
    product += (x[j] - middle) * static_cast<Real>(vector[j] - middle);
    stored_square += (vector[j] - middle) * (vector[j] - middle);
  }
  return own_square - 2 * product + static_cast<Real>(stored_square);
}

template <class Real>
Real kernel_of(const Kernel& kernel, const Replay& replay, const std::vector<Real>& x,
               std::span<const double> vector) {
  if (replay.by_products && kernel.type == KernelType::rbf) {
    return std::exp(static_cast<Real>(-kernel.gamma) *
                    distance_by_products(x, vector, replay.centre));
  }
  Real sum = 0;
  for (std::size_t j = 0; j < x.size(); ++j) {
    const auto stored = static_cast<Real>(vector[j]);
    const Real gap = x[j] - stored;
    sum += kernel.type == KernelType::rbf         ? gap * gap
           : kernel.type == KernelType::laplacian ? std::fabs(gap)
                                                  : x[j] * stored;
  }
  sum *= static_cast<Real>(kernel.gamma);
  if (depends_on_distance(kernel.type)) return std::exp(-sum);
  sum += static_cast<Real>(kernel.coef0);
  return kernel.type == KernelType::sigmoid ? std::tanh(sum)
                                            : std::pow(sum, static_cast<Real>(kernel.degree));
}

template <class Real>
std::vector<Real> mapped(const RandomFeatures& map, const std::vector<Real>& x) {
  const auto amplitude = static_cast<Real>(std::sqrt(2.0 / static_cast<double>(map.count())));
  std::vector<Real> z;
  for (std::size_t k = 0; k < map.count(); ++k) {
    auto angle = static_cast<Real>(map.phases()[k]);
    for (std::size_t j = 0; j < x.size(); ++j) {
      angle += static_cast<Real>(map.frequencies()(k, j)) * x[j];
    }
    z.push_back(amplitude * std::cos(angle));
  }
  return z;
}

template <class Real>
void add_terms(const LinearMap& map, const Replay& replay, const std::vector<Real>& x,
               std::vector<Real>& sums) {
  const std::vector<Real> z = map.random_features ? mapped(*map.random_features, x) : x;
  for (std::size_t k = 0; k < sums.size(); ++k) {
    for (std::size_t j = 0; j < z.size(); ++j) {
      sums[k] += static_cast<Real>(map.weights(k, j)) *
                 (z[j] - static_cast<Real>(replay.origin.centre[j]));
    }
  }
}

template <class Real>
void add_terms(const KernelExpansion& expansion, const Replay& replay, const std::vector<Real>& x,
               std::vector<Real>& sums) {
  const std::size_t groups = expansion.group_ends.size();
  std::vector<double> values(x.size());
  for (const linalg::RowIndex vector : summing_order(expansion, replay.by_products)) {
    linalg::read_row(expansion.vectors, vector, values);
    const Real kernel = kernel_of(expansion.kernel, replay, x, values);
    const std::size_t own = group_of(expansion, vector);
    for (std::size_t k = 0; k + 1 < groups; ++k) {
      sums[learners::pair_index(own, learners::opponent(own, k), groups)] +=
          static_cast<Real>(expansion.coefficients(k, vector)) * kernel;
    }
  }
}

template <class Real>
void add_terms(const RadialMap& map, const Replay& replay, std::vector<Real> x,
               std::vector<Real>& sums) {
  for (std::size_t j = 0; j < x.size(); ++j) {
    x[j] = (x[j] - static_cast<Real>(map.offsets[j])) * static_cast<Real>(map.multipliers[j]);
  }
  std::vector<Real> z(map.projection.rows());
  for (std::size_t d = 0; d < map.projection.rows(); ++d) {
    for (std::size_t j = 0; j < x.size(); ++j)
      z[d] += static_cast<Real>(map.projection(d, j)) * x[j];
  }
  for (std::size_t i = 0; i < map.centers.rows(); ++i) {
    const Real kernel = kernel_of({KernelType::rbf, map.gammas[i]}, replay,
                                  map.projection.rows() > 0 ? z : x, map.centers.row(i));
    for (std::size_t k = 0; k < sums.size(); ++k) {
      sums[k] += static_cast<Real>(map.weights(k, i)) * kernel;
    }
  }
}

template <class Real>
Matrix scores_in(const ScoringForm& form, const Scaler& scaler, const Matrix& rows,
                 bool by_products) {
  const Replay replay{Origin(form, std::is_same_v<Real, float>), by_products, Extent(form).centre};
  Matrix result(rows.rows(), form.intercepts.size());
  for (std::size_t row = 0; row < rows.rows(); ++row) {
    std::vector<Real> x(rows.row(row).begin(), rows.row(row).end());
    for (std::size_t j = 0; j < scaler.scale.size(); ++j) {
      x[j] = (x[j] - static_cast<Real>(scaler.offset[j])) / static_cast<Real>(scaler.scale[j]);
    }
    std::vector<Real> sums(result.columns());
    visit_real_map(form, [&](const auto& map) { add_terms(map, replay, x, sums); });
    for (std::size_t k = 0; k < sums.size(); ++k) {
      result(row, k) = sums[k] + static_cast<Real>(replay.origin.intercepts[k]);
    }
  }
  return result;
}

}  // namespace

Origin::Origin(const ScoringForm& form, bool single) : intercepts(form.intercepts) {
  const auto* const linear = std::get_if<LinearMap>(&form.map);
  if (linear == nullptr) return;
  for (const double value : Extent(form).centre) {
    // A value beyond float's range stays, to be refused when it is written.
    const bool rounds = single && std::fabs(value) < std::numeric_limits<float>::max();
    centre.push_back(rounds ? static_cast<float>(value) : value);
  }
  for (std::size_t k = 0; k < intercepts.size(); ++k) {
    intercepts[k] +=
        std::inner_product(centre.begin(), centre.end(), linear->weights.row(k).begin(), 0.0);
  }
}

std::vector<linalg::RowIndex> summing_order(const KernelExpansion& expansion, bool by_products) {
  std::vector<linalg::RowIndex> order = linalg::row_range(0, expansion.coefficients.columns());
  if (by_products && expansion.group_ends.size() > 2) return order;
  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed): exports must repeat.
  learners::shuffle(std::span(order), random);
  return order;
}

std::size_t group_of(const KernelExpansion& expansion, std::size_t vector) {
  const auto& ends = expansion.group_ends;
  return std::ranges::upper_bound(ends, static_cast<std::int64_t>(vector)) - ends.begin();
}

std::vector<double> coefficients_by_vector(const KernelExpansion& expansion,
                                           std::span<const linalg::RowIndex> order) {
  std::vector<double> values;
  for (const linalg::RowIndex vector : order) {
    for (std::size_t k = 0; k < expansion.coefficients.rows(); ++k) {
      values.push_back(expansion.coefficients(k, vector));
    }
  }
  return values;
}

Matrix target_scores(const ScoringForm& form, const Scaler& scaler, const Matrix& x,
                     Arithmetic arithmetic) {
  return arithmetic.single ? scores_in<float>(form, scaler, x, arithmetic.by_products)
                           : scores_in<double>(form, scaler, x, arithmetic.by_products);
}

}  // namespace fitlet::exporting
