#include <algorithm>
#include <cmath>
#include <utility>

#include "fitlet/error.hpp"
#include "fitlet/ridge_search.hpp"
#include "learners/ridge/leave_one_out.hpp"
#include "learners/ridge/outlying_rows.hpp"

namespace fitlet {
namespace {

using ridge::LeaveOneOut;

// The default grid, in half decades from 1.
constexpr int least_default_step = -6;
constexpr int most_default_step = 10;
/// The limits of alpha itself.
constexpr int farthest_step = 200;
/// As many as one factorisation serves.
constexpr int steps_at_a_time = 16;

/// The grid goes on while a decade lowers the error by this fraction. With less, it follows gains
/// that are far below the error's own uncertainty; with more, it stops short on a long slope.
constexpr double least_gain_per_decade = 1e-3;

/// Smaller gains than this are rounding, and show no trend.
constexpr double least_visible_gain = 1e-13;

double alpha_at(int step) { return std::pow(10.0, 0.5 * step); }

struct AlphaGrid {
  std::vector<double> alphas;
  std::vector<double> errors;

  /// The fraction by which the error falls over `steps` steps, ending `back` before the last.
  [[nodiscard]] double gain(std::size_t steps, std::size_t back = 0) const {
    const std::size_t last = errors.size() - 1 - back;
    return 1.0 - errors[last] / errors[last - steps];
  }
  [[nodiscard]] bool gains_enough() const {
    return gain(1) > 0.0 && gain(2) >= least_gain_per_decade;
  }
  /// Where the features' scale is far from the grid's, the error has hardly begun to fall.
  [[nodiscard]] bool gains_ever_more() const {
    return gain(1) > least_visible_gain && gain(1) > gain(1, 1);
  }
  void resize(std::size_t size) {
    alphas.resize(size);
    errors.resize(size);
  }
  void reverse() {
    std::ranges::reverse(alphas);
    std::ranges::reverse(errors);
  }
};

/// Adds alphas after the grid's last, which is at `step`, in the `direction` -1 or +1.
void extend(AlphaGrid& grid, LeaveOneOut& left_out, int step, int direction, bool looks_ahead) {
  std::size_t worth_keeping = grid.alphas.size();
  const auto goes_on = [&] {
    return grid.gains_enough() || (looks_ahead && grid.gains_ever_more());
  };
  while (goes_on()) {
    std::vector<double> alphas;
    while (std::ssize(alphas) < steps_at_a_time && std::abs(step) < farthest_step &&
           (direction > 0 || alpha_at(step + direction) >= left_out.least_safe_alpha())) {
      alphas.push_back(alpha_at(step += direction));
    }
    if (alphas.empty()) break;
    std::vector<double> errors;
    try {
      errors = left_out.errors(alphas);
    } catch (const InvalidInput&) {
      // Too many rows decide their own prediction at these alphas, which nobody has asked for.
      break;
    }
    for (std::size_t k = 0; k < alphas.size() && goes_on(); ++k) {
      if (!std::isfinite(errors[k])) return grid.resize(worth_keeping);
      if (grid.gains_enough()) worth_keeping = grid.alphas.size() + 1;
      grid.alphas.push_back(alphas[k]);
      grid.errors.push_back(errors[k]);
    }
  }
  grid.resize(worth_keeping);
}

/// The weights with none for outlying rows; empty if there are no such rows, or too many to be odd.
///
/// Left out, such a row is predicted so badly that only an alpha that wipes out every weight would
/// help. It cannot be predicted from the others, and so must not choose alpha.
std::vector<double> weights_without_outliers(const ridge::Batch& batch) {
  // With less, a few fill values in a short table would stay; with more, heavy tails would lose
  // rows that are typical of them.
  constexpr double largest_share = 0.2;
  std::vector<double> weights(batch.rows(), 1.0);
  std::ranges::copy(batch.weights, weights.begin());
  const auto weighted = [&] {
    return static_cast<double>(std::ssize(weights) - std::ranges::count(weights, 0.0));
  };
  const double before = weighted();
  for (const std::size_t row : ridge::outlying_rows(batch)) weights[row] = 0.0;
  const double gone = before - weighted();
  if (gone == 0.0 || gone > largest_share * before) weights.clear();
  return weights;
}

AlphaSearch search(const Samples& x, const MatrixView& y, std::span<const double> alphas,
                   RidgeOptions options, std::span<const double> weights, bool extends) {
  if (alphas.empty()) throw InvalidInput("alphas is empty");
  for (const double alpha : alphas) {
    options.alpha = alpha;
    ridge::require_valid_options(options);
  }
  ridge::require_all_rows_count(options, "choose alpha for");
  const ridge::Engine blank = ridge::blank_engine(x.columns(), y.columns(), options);
  const ridge::Batch batch = blank.batch(x, y, weights);
  ridge::require_rows_to_leave_out(batch);

  LeaveOneOut left_out(blank, batch);
  AlphaGrid grid{{alphas.begin(), alphas.end()}, left_out.errors(alphas)};
  const double least = std::ranges::min(grid.errors);
  if (!std::isfinite(least))
    throw InvalidInput("the leave-one-out errors overflow; rescale the data");
  if (extends && grid.errors.front() == least) {
    grid.reverse();
    extend(grid, left_out, least_default_step, -1, true);
    grid.reverse();
  } else if (extends && grid.errors.back() == least) {
    if (const std::vector<double> fewer = weights_without_outliers(batch); !fewer.empty()) {
      AlphaSearch found = search(x, y, alphas, options, fewer, true);
      found.model.fit(x, y, weights);
      return found;
    }
    // More penalty can only save what the weights' variance costs, about n / m of the error.
    const double variance_share =
        static_cast<double>(blank.estimate.features()) / static_cast<double>(batch.rows());
    extend(grid, left_out, most_default_step, +1, variance_share >= least_gain_per_decade);
  }
  const auto best = std::ranges::min_element(grid.errors) - grid.errors.begin();
  OnlineRidge model(std::move(left_out).model(grid.alphas[static_cast<std::size_t>(best)]));
  Lineage lineage;
  lineage.take(x, y, weights, false);
  lineage.branch();
  model.set_lineage(std::move(lineage));
  return {std::move(grid.alphas), std::move(grid.errors), std::move(model)};
}

}  // namespace

std::vector<double> default_alphas() {
  std::vector<double> alphas;
  for (int step = least_default_step; step <= most_default_step; ++step)
    alphas.push_back(alpha_at(step));
  return alphas;
}

AlphaSearch choose_alpha(const Samples& x, const MatrixView& y, std::span<const double> alphas,
                         const RidgeOptions& options, std::span<const double> weights) {
  return search(x, y, alphas, options, weights, false);
}

AlphaSearch choose_alpha(const Samples& x, const MatrixView& y, const RidgeOptions& options,
                         std::span<const double> weights) {
  return search(x, y, default_alphas(), options, weights, true);
}

}  // namespace fitlet
