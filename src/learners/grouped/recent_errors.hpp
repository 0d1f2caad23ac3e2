#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>

namespace fitlet::grouped {

/// The size of a group's latest errors of prediction, as a standard deviation.
///
/// It is their root mean square under forgetting, times a factor that grows at each error beyond
/// 1.96 deviations and shrinks at every other, in the ratio of 19 to 1. The factor can stay bounded
/// only if one error in 20 is beyond, whatever their distribution: that is the idea of adaptive
/// conformal inference. The mean square alone covers 91% in the worst hour of bike-hour.
struct RecentErrors {
  /// Infinite until there is something to go by.
  [[nodiscard]] double deviation() const {
    return mean_square > 0.0 ? factor * std::sqrt(mean_square)
                             : std::numeric_limits<double>::infinity();
  }

  /// The first `unknowns` errors say nothing of later ones, since so few rows do not fix a model.
  void add(double error, std::size_t unknowns) {
    const double counted = ++errors - static_cast<double>(unknowns);
    if (counted < 1.0) return;
    const double expected = deviation();
    factor *= std::fabs(error) > normal_quantile * expected ? growth : shrinkage;
    factor = std::clamp(factor, least_factor, most_factor);
    const double size = std::min(std::fabs(error), most_deviations * expected);
    mean_square += (size * size - mean_square) / std::min(counted, memory);
  }

  /// A double, as a model file stores it.
  double errors = 0.0;
  double mean_square = 0.0;
  double factor = 1.0;

 private:
  static constexpr double normal_quantile = 1.96;
  /// In rows. With fewer, the deviation is itself noisy; with more, it lags behind a change.
  static constexpr double memory = 20.0;
  /// exp(0.95 s) and exp(-0.05 s), for the step s = 0.1. With a smaller step, a run of misses lasts
  /// longer; with a larger one, each miss widens the next intervals more than it need.
  static constexpr double growth = 1.0997;
  static constexpr double shrinkage = 0.99501;
  /// Wider bounds would let a long calm, or a change of scale, leave a factor that takes long to
  /// come back. Narrower ones would give up the coverage of very skewed errors.
  static constexpr double least_factor = 0.25;
  static constexpr double most_factor = 4.0;
  /// An error counts as at most this many deviations. With more, one bad target would widen the
  /// intervals for hundreds of rows; with fewer, they would follow a real jump too slowly.
  static constexpr double most_deviations = 10.0;
};

}  // namespace fitlet::grouped
