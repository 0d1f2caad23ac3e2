#include "learners/svm/outlier_threshold.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <utility>
#include <vector>

namespace fitlet::svm {
namespace {

// The predictor adds a decision value's terms in another order than the solver. This share of their
// size, 256 roundings, covers the difference. Much more would move the boundary where one is huge.
constexpr double reordering_error = 0x1p-44;
// The boundary clears the outermost inlier by this share of `tol`, so that an export or LIBSVM
// agrees on it. Much more would part the intercept from LIBSVM's by more than `tol`.
constexpr double clearance_share = 1.0 / 16;

// For each row, an intercept above which it is surely an inlier: its decision value is the
// intercept less its gradient.
std::vector<double> inlier_levels(const TrainingSet& set, const Dual& dual,
                                  std::span<const double> errors) {
  const auto length = [&](std::size_t i) { return set.matrix.length(dual.rows[i]); };
  double lengths = 0;
  for (std::size_t i = 0; i < dual.size(); ++i) lengths += dual.beta[i] * length(i);
  std::vector<double> levels(dual.size());
  for (std::size_t i = 0; i < dual.size(); ++i) {
    levels[i] = dual.gradient[i] + errors[i] + reordering_error * length(i) * lengths;
  }
  return levels;
}

// The least of the levels that has at most a share nu of the weight above it.
double level_for_nu(const TrainingSet& set, const Dual& dual, std::span<const double> levels) {
  std::vector<std::pair<double, double>> rows;
  double total = 0;
  for (std::size_t i = 0; i < dual.size(); ++i) {
    rows.emplace_back(levels[i], set.weights[dual.rows[i]]);
    total += rows.back().second;
  }
  std::ranges::sort(rows, std::greater());
  double above = 0;
  for (const auto& [level, weight] : rows) {
    above += weight;
    if (above > set.options.nu * total) return level;
  }
  return rows.back().first;
}

}  // namespace

double outlier_threshold(const TrainingSet& set, const Dual& dual, std::span<const double> errors,
                         bool converged) {
  const double tol = set.options.tol;
  const std::vector<double> levels = inlier_levels(set, dual, errors);
  // A fit that stopped short has no boundary to speak of, and can only keep the promise of nu.
  double intercept = converged ? multiplier(dual, 0) : -infinity;
  bool covers_all_inliers = converged;
  for (std::size_t i = 0; converged && i < dual.size(); ++i) {
    if (dual.beta[i] >= dual.upper[i]) continue;
    // A wild row on the boundary, whose own rounding is large, must not move it for all.
    const double level = std::min(levels[i], dual.gradient[i] + tol);
    intercept = std::max(intercept, level);
    covers_all_inliers &= levels[i] <= intercept;
  }
  if (!covers_all_inliers) intercept = std::max(intercept, level_for_nu(set, dual, levels));
  const double scale = intercept == 0 ? 1 : std::min(1.0, std::abs(intercept));
  return intercept + clearance_share * tol * scale;
}

}  // namespace fitlet::svm
