#pragma once

#include <cstddef>
#include <span>

namespace fitlet::learners {

/// The folds whose held-out scores a sigmoid is fitted to.
inline constexpr std::size_t probability_folds = 5;

/// P(positive | f) = 1 / (1 + exp(a f + b))
struct Sigmoid {
  double a = 0;
  double b = 0;
};

/// Minimises the cross-entropy against Platt's smoothed targets by Newton's method. The first
/// `positives` of the decision values are those of positive rows. Only the weights' ratios count.
///
/// Reference: Lin, Lin and Weng, "A Note on Platt's Probabilistic Outputs", 2007.
[[nodiscard]] Sigmoid fit_sigmoid(std::span<const double> decisions,
                                  std::span<const double> weights, std::size_t positives);

}  // namespace fitlet::learners
