#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <set>

#include "fitlet/compact_warning.hpp"
#include "fitlet/options.hpp"
#include "learners/common/shuffle.hpp"
#include "learners/common/targets.hpp"
#include "learners/compact/training_set.hpp"

namespace fitlet {
namespace compact {
namespace {

/// Fewer rows or values would leave a loss of a few points to chance, and more only cost time.
constexpr std::size_t most_rows = 2048;
constexpr std::size_t most_values = 1 << 20;

/// A loss is reported above this share of the error of a guess, and so many rows' worth on top.
/// With less, ordinary rounding would be reported; with more, a loss of several points would pass.
constexpr double tolerated_share = 0.04;
constexpr double tolerated_rows = 3;

/// A tail is long if the middle 98% of a feature's distinct values span this many times the middle
/// half. A log-normal of deviation 1.5 spans 14, and starts to lose accuracy; a normal spans 3.4.
constexpr double long_tail_spans = 10;
/// Fewer distinct values are codes or counts, whose quantiles mean little.
constexpr std::size_t least_distinct = 20;
/// The rival on logarithms has no more centres than this. More would only cost time.
constexpr std::size_t most_rival_centers = 64;

/// Some of the training rows, in random order, with the class weights applied.
struct Sample {
  Matrix x;
  std::vector<double> y{};
  std::vector<double> weights{};
};

Sample sample_of(const CompactModel& model, const Samples& x, std::span<const double> y,
                 std::span<const double> sample_weight) {
  std::vector<RowIndex> rows = linalg::row_range(0, x.rows());
  std::erase_if(rows,
                [&](RowIndex row) { return !sample_weight.empty() && sample_weight[row] == 0; });
  std::mt19937_64 random;  // NOLINT(bugprone-random-generator-seed): any order will do.
  learners::shuffle(std::span(rows), random);
  rows.resize(std::min({rows.size(), most_rows, most_values / x.columns()}));
  Sample sample{Matrix(rows.size(), x.columns())};
  for (const RowIndex row : rows) {
    linalg::read_row(x, row, sample.x.row(sample.y.size()));
    sample.y.push_back(y[row]);
    sample.weights.push_back(sample_weight.empty() ? 1 : sample_weight[row]);
    if (model.classes.empty()) continue;
    sample.weights.back() *= model.class_weights[class_index(model.classes, y[row])];
  }
  return sample;
}

/// Puts the features with long tails on a logarithmic scale, and returns how many there are.
std::size_t shorten_tails(Matrix& x) {
  std::size_t count = 0;
  for (std::size_t j = 0; j < x.columns(); ++j) {
    std::vector<double> values(x.rows());
    for (std::size_t row = 0; row < x.rows(); ++row) values[row] = x(row, j);
    std::ranges::sort(values);
    values.erase(std::ranges::unique(values).begin(), values.end());
    if (values.size() < least_distinct) continue;
    const auto percentile = [&](std::size_t p) { return values[(values.size() - 1) * p / 100]; };
    const double half = percentile(75) - percentile(25);
    if (percentile(99) - percentile(1) < long_tail_spans * half) continue;
    // asinh is the logarithm of large values, of either sign, and linear near the origin.
    const double origin = values[0] >= 0 ? values[0] : percentile(50);
    const double unit = values[0] >= 0 ? percentile(10) - origin : half;
    for (std::size_t row = 0; row < x.rows(); ++row) {
      x(row, j) = std::asinh(std::clamp((x(row, j) - origin) / unit, -1e30, 1e30));
    }
    ++count;
  }
  return count;
}

/// In words, how much better `rival` answers the sample's first rows than `own`; or empty if
/// little.
std::string gain_of(std::span<const double> rival, std::span<const double> own,
                    const Sample& sample, bool regression) {
  // Errors are absolute, so a wild target adds alike to both.
  const auto error = [&](double a, double b) {
    return regression ? std::abs(a - b) : static_cast<double>(a != b);
  };
  double total = 0;
  double gain = 0;
  double of_guess = 0;
  for (std::size_t i = 0; i < rival.size(); ++i) {
    total += sample.weights[i];
    gain += sample.weights[i] * (error(own[i], sample.y[i]) - error(rival[i], sample.y[i]));
    of_guess += sample.weights[i] * error(rival[i], rival[(i + 1) % rival.size()]);
  }
  const double by_chance =
      tolerated_rows * (regression ? of_guess : total) / static_cast<double>(rival.size());
  if (!(of_guess > 0 && gain > tolerated_share * of_guess + by_chance)) return {};
  return regression ? fmt::format("{:.2g} of mean absolute error", gain / total)
                    : fmt::format("{:.0f} points of accuracy", 100 * gain / total);
}

}  // namespace
}  // namespace compact

std::string rounding_warning(const CompactSvm& fitted, const Samples& x, std::span<const double> y,
                             std::span<const double> sample_weight) {
  using namespace compact;
  if (!fitted.model().tables) return {};
  linalg::require_columns(x, fitted.model().features());
  learners::require_valid_targets(x.rows(), y, sample_weight);
  CompactModel model = fitted.model();
  model.tables.reset();
  const bool regression = model.classes.empty();
  Sample sample = sample_of(model, x, y, sample_weight);
  const std::vector<double> own = fitted.predict(sample.x);
  const std::string unrounded =
      gain_of(CompactSvm(model, 1).predict(sample.x), own, sample, regression);

  // The rival is judged on a third of the sample that it has not seen, though `fitted` has.
  const std::size_t judged = sample.y.size() / 3;
  std::vector<double> weights = sample.weights;
  std::fill_n(weights.begin(), judged, 0.0);
  std::set<double> targets;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] > 0) targets.insert(sample.y[i]);
  }
  if (const std::size_t tails = targets.size() > 1 ? shorten_tails(sample.x) : 0; tails > 0) {
    const CompactOptions options{.regression = regression,
                                 .n_centers = std::min(model.n_centers(), most_rival_centers),
                                 .n_jobs = 1};
    std::vector<double> rival =
        CompactSvm(fit_compact(sample.x, sample.y, options, weights), 1).predict(sample.x);
    rival.resize(judged);
    if (const std::string gain = gain_of(rival, own, sample, regression); !gain.empty()) {
      return fmt::format(
          "the long tails of {} feature{} cost this model in integers about {}\n  hint: train and "
          "predict on the logarithms of such features",
          tails, tails == 1 ? "" : "s", gain);
    }
  }
  if (unrounded.empty()) return {};
  return fmt::format(
      "rounding the features to integers costs about {}\n  hint: bring far values, such as a code "
      "of -9999, near the others, or leave out {}",
      unrounded, spelled("max_bytes"));
}

}  // namespace fitlet
