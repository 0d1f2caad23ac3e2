#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "fitlet/linear_tuning.hpp"
#include "fitlet/options.hpp"
#include "learners/common/targets.hpp"
#include "learners/linear/problem.hpp"
#include "linalg/select_rows.hpp"

namespace fitlet {
namespace {

/// Enough rows to measure a spread to a tenth, at far less than the cost of the fit.
constexpr std::size_t rows_for_warning = 100;

/// A model is poor if its predictions vary by under the first share of the targets' spread; if it
/// misses them by over the second share of what a constant would; or if it is off centre by the
/// third share. Stricter, these would blame the options for data that is merely noisy.
constexpr double flat_share = 0.25;
constexpr double worse_share = 1.25;
constexpr double biased_share = 0.5;

/// An option is to blame only if it is this many times below `scale`. Nearer, a poor model is the
/// data's doing.
constexpr double blamed_factor = 10;

}  // namespace

double natural_c(const LinearOptions& options, const Samples& x, std::span<const double> y,
                 std::span<const double> sample_weight) {
  // In the targets' unit u, the penalty grows as u or u^2, and so does the loss.
  const bool squared_penalty = options.penalty == Penalty::l2;
  if (classifies(options.loss) || squared_penalty == is_squared(options.loss)) return 1;
  const double spread = target_spread(y, sample_weight, &x);
  return squared_penalty ? spread : 1 / spread;
}

double spreads_from_zero(const Samples& x, std::span<const double> y,
                         std::span<const double> sample_weight) {
  const double spread = target_spread(y, sample_weight, &x);
  double sum = 0;
  double weight = 0;
  for (std::size_t i = 0; i < y.size(); ++i) {
    const double own = sample_weight.empty() ? 1.0 : sample_weight[i];
    sum += own * y[i];
    weight += own;
  }
  return std::abs(sum / weight) / spread;
}

LinearOptions resolve(const LinearRecipe& recipe, const Samples& x, std::span<const double> y,
                      std::span<const double> sample_weight) {
  LinearOptions options = recipe.options;
  options.loss = recipe.loss.value_or(LinearLoss::epsilon_insensitive);
  if (classifies(options.loss)) return options;
  if (recipe.scale_c) options.C *= natural_c(options, x, y, sample_weight);
  if (recipe.scale_intercept) {
    options.intercept_scaling *= std::max(1.0, spreads_from_zero(x, y, sample_weight));
  }
  return options;
}

std::string poor_scale_warning(const LinearModel& model, const Samples& x,
                               std::span<const double> y, const LinearOptions& options,
                               std::span<const double> sample_weight) {
  if (classifies(options.loss)) return {};
  learners::require_valid_targets(x.rows(), y, sample_weight);
  std::vector<linalg::RowIndex> rows;
  std::vector<double> targets;
  double weight = 0;
  for (linalg::RowIndex row = 0; row < y.size();) {
    const double own = sample_weight.empty() ? 1.0 : sample_weight[row];
    if (own > 0) {
      rows.push_back(row);
      targets.push_back(y[row]);
    }
    weight += own;
    row += own > 0 ? static_cast<linalg::RowIndex>(1 + y.size() / rows_for_warning) : 1;
  }
  if (rows.empty() || std::ranges::min(targets) == std::ranges::max(targets)) return {};

  const SampleMatrix sample = linalg::select_rows(x, rows);
  const double spread = target_spread(targets, {});
  const double mean_c = options.C * weight / static_cast<double>(rows.size());
  const auto is_far = [&](double spreads) {
    return options.fit_intercept && spreads > blamed_factor * options.intercept_scaling;
  };
  const auto is_small = [&](double natural) { return blamed_factor * mean_c < natural; };
  const bool far = is_far(spreads_from_zero(sample, targets));
  const bool small_c = is_small(natural_c(options, sample, targets));
  const bool wide = options.epsilon > spread;
  if (!far && !small_c && !wide) return {};

  const Matrix scores = linear_scores(sample, model.weights, model.intercept, 1);
  const std::span<const double> predicted = scores.values();
  std::vector<double> misses(rows.size());
  std::ranges::transform(targets, predicted, misses.begin(), std::minus());
  const double bias = std::abs(linear::median(misses, 0)) - options.epsilon;
  for (double& miss : misses) miss = std::abs(miss);
  const double miss = linear::median(misses, 0);
  const auto [least, most] = std::ranges::minmax(predicted);
  const double varies = least == most ? 0 : target_spread(predicted, {});
  // A constant misses half of normal targets by two thirds of their spread.
  const bool worse = miss > worse_share * 2 / 3 * spread + options.epsilon;
  const bool flat = (small_c || wide) && varies < flat_share * spread;
  if (!worse && !flat && !(far && bias > biased_share * spread)) return {};
  // The sample is too small to tell rare huge targets from faults, so all rows must agree.
  if (!wide && !is_far(spreads_from_zero(x, y, sample_weight)) &&
      !is_small(natural_c(options, x, y, sample_weight))) {
    return {};
  }
  return fmt::format(
      "the model is {}: its predictions vary by {:.3g} and miss by {:.3g}, where the targets vary "
      "by {:.3g}; {}, or standardise the targets",
      worse  ? "no better than a constant"
      : flat ? "nearly constant"
             : "off by a constant",
      varies, miss, spread,
      wide && flat && !worse
          ? "lower " + spelled("epsilon")
          : fmt::format("set {} and {} to \"scale\"", spelled("C"), spelled("intercept_scaling")));
}

}  // namespace fitlet
