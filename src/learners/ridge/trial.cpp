#include "learners/ridge/trial.hpp"

#include <algorithm>
#include <cmath>
#include <limits>

namespace fitlet::ridge {

void perturb(Estimate& estimate, const RemovalGuard& guard, std::minstd_rand& random) {
  // The Gram route, which leaves D off by epsilon times the inflation, takes none above this.
  constexpr double most_gram_inflation = 1e7;
  constexpr double epsilon = std::numeric_limits<double>::epsilon();
  const auto jiggle = [&](double& value, double epsilons) {
    value *= 1.0 + (random() % 2 == 0 ? epsilons : -epsilons) * epsilon;
  };
  RidgeArrays& arrays = estimate.arrays;
  for (std::size_t j = 0; j < estimate.features(); ++j) {
    const double fallen = guard.peaks[j] * arrays.diagonal[j];
    const double inflation = arrays.information[j] * arrays.diagonal[j];
    const double gram_error = inflation <= most_gram_inflation ? inflation : 0.0;
    jiggle(arrays.diagonal[j],
           fallen + gram_error + std::min(std::sqrt(inflation), most_gram_inflation));
    for (std::size_t i = 0; i < j; ++i) jiggle(arrays.upper[upper_offset(i, j)], std::sqrt(fallen));
    for (std::size_t o = 0; o < estimate.outputs(); ++o) jiggle(estimate.weights(o)[j], fallen);
  }
}

double difference(const Estimate& before, const Estimate& after, const Estimate& trial) {
  const double share_left = before.weight_sum > 0.0 ? after.weight_sum / before.weight_sum : 1.0;
  double worst = 0.0;
  for (std::size_t o = 0; o < after.outputs(); ++o) {
    double error = 0.0;
    double size = 0.0;
    for (std::size_t j = 0; j < after.features(); ++j) {
      const double weight = after.weights(o)[j];
      error +=
          share_left * before.arrays.information[j] * std::pow(trial.weights(o)[j] - weight, 2);
      size += after.arrays.information[j] * weight * weight;
    }
    // The targets that are left may be all equal.
    const double spread = after.arrays.outputs[o].spread;
    const double old_spread = before.arrays.outputs[o].spread;
    size =
        std::max(size, spread > emptied_fraction * old_spread ? spread : share_left * old_spread);
    if (std::isnan(error)) return HUGE_VAL;
    if (error > 0.0) worst = std::max(worst, std::sqrt(error / size));
  }
  return worst;
}

}  // namespace fitlet::ridge
