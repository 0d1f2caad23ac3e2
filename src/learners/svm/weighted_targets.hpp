#pragma once

#include <cmath>
#include <cstddef>
#include <span>
#include <vector>

namespace fitlet::svm {

struct Target {
  double value;
  double weight;
  std::size_t row;
};

/// The rows of positive weight.
inline std::vector<Target> targets_of(std::span<const double> y,
                                      std::span<const double> sample_weight) {
  std::vector<Target> targets;
  for (std::size_t row = 0; row < y.size(); ++row) {
    const double weight = sample_weight.empty() ? 1 : sample_weight[row];
    if (weight > 0) targets.push_back({y[row], weight, row});
  }
  return targets;
}

inline double total_weight(std::span<const Target> targets) {
  double total = 0;
  for (const Target& target : targets) total += target.weight;
  return total;
}

inline double standard_deviation(std::span<const Target> targets) {
  const double total = total_weight(targets);
  // About one of the values, so that equal ones give exactly 0.
  const double origin = targets[targets.size() / 2].value;
  double mean = 0;
  for (const auto [value, weight, row] : targets) mean += weight / total * (value - origin);
  double variance = 0;
  for (const auto [value, weight, row] : targets) {
    variance += weight / total * (value - origin - mean) * (value - origin - mean);
  }
  return std::sqrt(variance);
}

}  // namespace fitlet::svm
