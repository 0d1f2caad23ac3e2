#pragma once

#include <span>

#include "fitlet/samples.hpp"

namespace fitlet::linear {

/// LinearModel::extents for `weights`, from a few rows of `x` that have some weight. `x` is valid.
[[nodiscard]] Matrix measure_extents(const Samples& x, std::span<const double> sample_weight,
                                     const MatrixView& weights);

}  // namespace fitlet::linear
