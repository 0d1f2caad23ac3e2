#pragma once

#include <algorithm>
#include <cmath>

#include "learners/linear/design.hpp"

// The duality gaps that the loss's own derivatives give as dual variables. `rounding` is how far
// each element of the gradient may be off; within that, it counts as what it should be.
namespace fitlet::linear {

/// For the L2 penalty, from the gradient of the whole objective.
inline double l2_gap(const Vector& gradient, const Vector& rounding) {
  double squares = 0;
  for (std::size_t j = 0; j < gradient.size(); ++j) {
    squares += std::pow(std::max(std::abs(gradient[j]) - rounding[j], 0.0), 2);
  }
  return squares / 2;
}

inline double l1_norm(const Vector& w) {
  double sum = 0;
  for (const double weight : w) sum += std::abs(weight);
  return sum;
}

/// How far a column is from optimal under the L1 penalty, where `gradient` is that of the loss.
inline double l1_violation(double weight, double gradient) {
  return weight == 0 ? std::max(std::abs(gradient) - 1, 0.0)
                     : std::abs(gradient + std::copysign(1.0, weight));
}

struct L1Gap {
  double gap;
  double worst_violation;
};

/// For the L1 penalty and a squared loss, from the gradient of the loss. The dual problem asks that
/// no element of it pass 1, so the dual variables are scaled down until none does.
inline L1Gap l1_gap(const Vector& w, const Vector& gradient, const Vector& rounding, double loss) {
  double largest = 1;
  double aligned = 0;
  double worst = 0;
  for (std::size_t j = 0; j < w.size(); ++j) {
    const double ideal = w[j] == 0 ? 0.0 : -std::copysign(1.0, w[j]);
    const double at =
        std::min(std::max(ideal, gradient[j] - rounding[j]), gradient[j] + rounding[j]);
    largest = std::max(largest, std::abs(at));
    aligned -= at * w[j];
    worst = std::max(worst, l1_violation(w[j], at));
  }
  return {l1_norm(w) - aligned / largest + std::pow(1 - 1 / largest, 2) * loss, worst};
}

}  // namespace fitlet::linear
