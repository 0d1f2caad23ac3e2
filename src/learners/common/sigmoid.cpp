#include "learners/common/sigmoid.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

namespace fitlet::learners {
namespace {

// LIBSVM's numbers, kept so that a model's probabilities are the same in both. The sigmoid's fit
// ends at this gradient or after so many steps. A step is halved, at most so often, until it gains
// this share of what its gradient promises (Armijo's rule).
constexpr double least_sigmoid_gradient = 1e-5;
constexpr int most_sigmoid_steps = 100;
constexpr int most_halvings = 34;
constexpr double sufficient_decrease = 1e-4;
// Keeps the Hessian definite when all decision values are equal.
constexpr double hessian_ridge = 1e-12;

}  // namespace

Sigmoid fit_sigmoid(std::span<const double> decisions, std::span<const double> weights,
                    std::size_t positives) {
  const double mean =
      std::accumulate(weights.begin(), weights.end(), 0.0) / static_cast<double>(weights.size());
  std::vector<double> counts(weights.begin(), weights.end());
  for (double& count : counts) count /= mean;
  const auto positive = static_cast<double>(positives);
  const auto negative = static_cast<double>(decisions.size() - positives);
  struct Local {
    double loss = 0, da = 0, db = 0, daa = hessian_ridge, dab = 0, dbb = hessian_ridge;
  };
  const auto expand = [&](Sigmoid at) {
    Local sum;
    for (std::size_t i = 0; i < decisions.size(); ++i) {
      const double f = decisions[i];
      const double target = i < positives ? (positive + 1) / (positive + 2) : 1 / (negative + 2);
      const double z = at.a * f + at.b;
      const double tail = std::exp(-std::abs(z));
      const double p = (z > 0 ? tail : 1) / (1 + tail);
      sum.loss += counts[i] * (std::max(z, 0.0) + std::log1p(tail) - (1 - target) * z);
      sum.da += counts[i] * f * (target - p);
      sum.db += counts[i] * (target - p);
      sum.daa += counts[i] * f * f * p * (1 - p);
      sum.dab += counts[i] * f * p * (1 - p);
      sum.dbb += counts[i] * p * (1 - p);
    }
    return sum;
  };

  Sigmoid best{0, std::log((negative + 1) / (positive + 1))};
  Local here = expand(best);
  for (int step = 0; step < most_sigmoid_steps &&
                     std::max(std::abs(here.da), std::abs(here.db)) > least_sigmoid_gradient;
       ++step) {
    const double determinant = here.daa * here.dbb - here.dab * here.dab;
    const double move_a = (here.dab * here.db - here.dbb * here.da) / determinant;
    const double move_b = (here.dab * here.da - here.daa * here.db) / determinant;
    const double descent = here.da * move_a + here.db * move_b;
    for (int halvings = 0;; ++halvings) {
      if (halvings == most_halvings) return best;
      const double length = std::ldexp(1.0, -halvings);
      const Sigmoid trial{best.a + length * move_a, best.b + length * move_b};
      const Local there = expand(trial);
      if (!(there.loss < here.loss + sufficient_decrease * length * descent)) continue;
      best = trial;
      here = there;
      break;
    }
  }
  return best;
}

}  // namespace fitlet::learners
