#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "learners/ridge/estimate.hpp"

namespace fitlet::ridge {

enum class TargetKind : std::uint8_t {
  amounts,
  /// A classifier's 0 or 1 for each class.
  indicators,
  /// -1 or +1 for each label.
  signs
};

/// Raises `peak` to the least power of two that `value` does not exceed. An exact peak, beside the
/// present value, would tell what the rows that have been taken out had added.
inline void raise_peak(double& peak, double value) {
  if (!(value > peak)) return;
  int exponent = 0;
  peak = std::frexp(value, &exponent) == 0.5 ? value : std::ldexp(1.0, exponent);
}

/// Tells how much accuracy taking rows out has cost.
///
/// A removal subtracts, so the state keeps the rounding errors of the largest sums that it ever
/// held. The guard remembers those peaks: of each feature's information 1 / d_j, of each output's
/// objective, and of the rows' weight.
struct RemovalGuard {
  /// Call before rows are taken out.
  void note_peaks(const Estimate& estimate);

  /// The largest ratio of a peak to its present value, which multiplies the rounding error.
  /// Infinite if the state is no longer that of any data.
  [[nodiscard]] double amplification(const Estimate& estimate, TargetKind targets) const;

  /// Features, then outputs, then the weight; or empty.
  std::vector<double> peaks;
};

}  // namespace fitlet::ridge
