#pragma once

#include <cstddef>
#include <span>

#include "fitlet/samples.hpp"

// Checks of a training set that the SVMs share. They throw InvalidInput.
namespace fitlet::learners {

/// There are rows and features, and few enough of each to number with 32 bits.
void require_valid_shape(const Samples& x);

/// `sample_weight` is empty, or has a finite value of at least 0 for each row.
void require_valid_weights(std::span<const double> sample_weight, std::size_t rows);

/// The same, and `y` has a finite value for each row.
void require_valid_targets(std::size_t rows, std::span<const double> y,
                           std::span<const double> sample_weight);

}  // namespace fitlet::learners
