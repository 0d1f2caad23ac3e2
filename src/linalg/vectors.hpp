#pragma once

#include <cstddef>
#include <span>

namespace fitlet::linalg {

// Vectors here need no alignment or padding.

[[nodiscard]] double dot(const double* a, const double* b, std::size_t size);

/// y += scale x.
void add_scaled(double* y, double scale, const double* x, std::size_t size);

/// x *= scale.
void scale_vector(double* x, double scale, std::size_t size);

/// x_k = amplitude cos(x_k + phases_k).
void cosines(std::span<double> x, const double* phases, double amplitude);

}  // namespace fitlet::linalg
