#pragma once

#include <vector>

#include "fitlet/matrix.hpp"

namespace fitlet {

/// An RBF machine in floating point: scores = intercepts + weights h, where
/// h_i = exp(-gammas_i |z - centers_i|^2) and z = projection ((x - offsets) * multipliers).
struct RadialMap {
  /// One for each feature.
  std::vector<double> offsets{};
  std::vector<double> multipliers{};
  /// Dimensions by features. If it is empty, z is the scaled features.
  Matrix projection{};
  Matrix centers{};
  std::vector<double> gammas{};
  /// A row for each score.
  Matrix weights{};

  bool operator==(const RadialMap&) const = default;
};

}  // namespace fitlet
