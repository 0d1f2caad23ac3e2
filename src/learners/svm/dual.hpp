#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <limits>
#include <span>
#include <vector>

#include "learners/svm/coordinates.hpp"

namespace fitlet::svm {

inline constexpr double infinity = std::numeric_limits<double>::infinity();

/// The problem that every formulation reduces to:
///
///     minimise  1/2 beta' K beta - target' beta + epsilon |beta|_1,   lower <= beta <= upper,
///
/// while the sum of beta over each group stays as it is. The nu formulations have two groups.
struct Dual {
  /// The training row that each variable stands for.
  std::vector<Row> rows;
  std::vector<double> beta;
  std::vector<double> lower;
  std::vector<double> upper;
  /// target - K beta
  std::vector<double> slope;
  /// The variables from here on are the second group.
  std::size_t split = 0;
  double epsilon = 0;

  [[nodiscard]] std::size_t size() const { return rows.size(); }
  [[nodiscard]] std::size_t group_begin(std::size_t group) const { return group == 0 ? 0 : split; }
  [[nodiscard]] std::size_t group_end(std::size_t group) const {
    return group == 0 ? split : size();
  }

  /// Added to the slope, these give the gain from raising a variable and the loss from lowering it.
  [[nodiscard]] double rise_offset(std::size_t i) const {
    return beta[i] >= upper[i] ? -infinity : beta[i] >= 0 ? -epsilon : epsilon;
  }
  [[nodiscard]] double fall_offset(std::size_t i) const {
    return beta[i] <= lower[i] ? infinity : beta[i] > 0 ? -epsilon : epsilon;
  }
  [[nodiscard]] double rise(std::size_t i) const { return slope[i] + rise_offset(i); }
  [[nodiscard]] double fall(std::size_t i) const { return slope[i] + fall_offset(i); }

  /// How far a variable can go before a bound, or the kink of |beta| at zero.
  [[nodiscard]] double ceiling(std::size_t i) const { return beta[i] < 0 ? 0 : upper[i]; }
  [[nodiscard]] double floor(std::size_t i) const { return beta[i] > 0 ? 0 : lower[i]; }
  [[nodiscard]] bool is_free(std::size_t i) const {
    return beta[i] != 0 && beta[i] > lower[i] && beta[i] < upper[i];
  }

  /// Appends a variable to the last group, with beta 0.
  void add(Row row, double target, double least, double most);
  /// The problem in some variables, given in increasing order, with the others fixed.
  [[nodiscard]] Dual subset(std::span<const Row> variables) const;
};

/// A group is optimal when no rise gains more than some fall loses.
struct Extremes {
  double best_rise = -infinity;
  double least_fall = infinity;
};
using GroupExtremes = std::array<Extremes, 2>;

[[nodiscard]] GroupExtremes extremes_of(const Dual& dual);

/// What LIBSVM's stopping rule compares with the tolerance.
[[nodiscard]] inline double violation_of(const GroupExtremes& groups) {
  return std::max(groups[0].best_rise - groups[0].least_fall,
                  groups[1].best_rise - groups[1].least_fall);
}

/// The free variables and those in a violating pair. The others are unlikely to move.
[[nodiscard]] std::vector<Row> unsettled(const Dual& dual, const GroupExtremes& groups);

/// The multiplier of a group's constraint: the intercept, if there is one group.
[[nodiscard]] double multiplier(const Dual& dual, std::size_t group);

/// Clips beta to its bounds, then moves it until the group sums to `total`, if it can.
void make_feasible(Dual& dual, std::size_t group, double total);

}  // namespace fitlet::svm
