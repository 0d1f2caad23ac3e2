#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>

#include "fitlet/error.hpp"
#include "fitlet/ridge_search.hpp"
#include "learners/common/targets.hpp"
#include "learners/ridge/options.hpp"
#include "linalg/rows.hpp"
#include "runtime/threads.hpp"

namespace fitlet {
namespace {

using ErrorOf = std::function<double(const RidgeOptions&)>;

/// The longest memory comes first, and so wins a tie.
std::vector<double> default_forgettings(std::size_t rows) {
  std::vector<double> factors;
  for (std::size_t decade = 1; decade < rows; decade *= 10) {
    for (const std::size_t memory : {2 * decade, 5 * decade, 10 * decade}) {
      if (memory < rows)
        factors.push_back(static_cast<double>(memory - 1) / static_cast<double>(memory));
    }
  }
  factors.push_back(1.0);
  std::ranges::reverse(factors);
  return factors;
}

/// The errors of pairs of an alpha and a forgetting, each found when it is first needed.
class ErrorTable {
 public:
  ErrorTable(const ForgettingGrid& grid, const RidgeOptions& options, const ErrorOf& error_of)
      : grid_(grid),
        options_(options),
        error_of_(error_of),
        errors_(grid.alphas.size() * width(), untried) {
    for (std::size_t pair = 0; pair < size(); ++pair)
      ridge::require_valid_options(options_at(pair));
  }

  [[nodiscard]] std::size_t size() const { return errors_.size(); }
  [[nodiscard]] std::size_t width() const { return grid_.forgettings.size(); }

  /// Tries `count` pairs, from `first` and `stride` apart.
  void try_pairs(std::size_t first, std::size_t stride, std::size_t count) {
    runtime::parallel_for(count, runtime::Context(options_.n_jobs),
                          [&](std::size_t index, std::size_t) {
                            const std::size_t pair = first + index * stride;
                            if (std::isnan(errors_[pair]))
                              errors_[pair] = std::fmin(error_of_(options_at(pair)), HUGE_VAL);
                          });
  }

  /// The first pair of least error among those tried.
  [[nodiscard]] std::size_t best() const {
    const auto rank = [](double error) {
      return std::pair(std::isnan(error), std::fmin(error, HUGE_VAL));
    };
    return static_cast<std::size_t>(std::ranges::min_element(errors_, {}, rank) - errors_.begin());
  }

  [[nodiscard]] ForgettingSearch result() const {
    const std::size_t pair = best();
    if (!std::isfinite(errors_[pair]))
      throw InvalidInput("the prequential errors overflow; rescale the data");
    const auto row = std::span(errors_).subspan(pair - pair % width(), width());
    return {options_at(pair), grid_.forgettings, {row.begin(), row.end()}};
  }

 private:
  static constexpr double untried = std::numeric_limits<double>::quiet_NaN();

  [[nodiscard]] RidgeOptions options_at(std::size_t pair) const {
    RidgeOptions options = options_;
    options.alpha = grid_.alphas[pair / width()];
    options.forgetting = grid_.forgettings[pair % width()];
    return options;
  }

  const ForgettingGrid& grid_;
  const RidgeOptions& options_;
  const ErrorOf& error_of_;
  /// The pairs of one alpha lie together.
  std::vector<double> errors_;
};

ForgettingSearch search(std::size_t rows, ForgettingGrid grid, const RidgeOptions& options,
                        const ErrorOf& error_of) {
  if (grid.forgettings.empty()) grid.forgettings = default_forgettings(rows);
  const bool in_turn = grid.alphas.empty();
  if (in_turn) grid.alphas = {1.0, 10.0, 0.1, 100.0, 0.01, 1e3, 1e-3, 1e4, 1e-4, 1e5, 1e-5, 1e-6};
  ErrorTable table(grid, options, error_of);
  const std::size_t width = table.width();
  table.try_pairs(0, 1, in_turn ? width : table.size());
  for (std::size_t settled = table.size(); settled != table.best();) {
    settled = table.best();
    table.try_pairs(settled % width, width, grid.alphas.size());
    table.try_pairs(table.best() / width * width, 1, width);
  }
  return table.result();
}

/// The rows' shares of the error. The first that has any weight gets none: nothing came before it.
std::vector<double> shares_of(std::size_t rows, std::span<const double> weights) {
  learners::require_valid_weights(weights, rows);
  std::vector<double> shares(weights.begin(), weights.end());
  shares.resize(rows, 1.0);
  const auto first = std::ranges::find_if(shares, [](double weight) { return weight > 0.0; });
  if (first != shares.end()) *first = 0.0;
  const double total = std::accumulate(shares.begin(), shares.end(), 0.0);
  if (total == 0.0) {
    throw InvalidInput(
        "the prequential error needs two rows or more whose weight is not zero, got 1 sample or "
        "none");
  }
  for (double& share : shares) share /= total;
  return shares;
}

/// A row's error counts as at most so many widths of the targets, without one row in so many at
/// each end. A larger one comes from a wild cell, and would otherwise decide the search alone.
struct ErrorBound {
  double widths;
  std::size_t rows_per_end_row;
};
/// With fewer widths, the errors after a real jump would be cut short; with many more, a wild cell
/// would hide the candidates' differences. Under huber, more of the targets may be bad.
constexpr ErrorBound plain_bound{2.0, 200};
constexpr ErrorBound huber_bound{3.0, 20};

/// The bound for each output.
std::vector<double> largest_errors(const MatrixView& y, bool robust) {
  const auto [widths, rows_per_end_row] = robust ? huber_bound : plain_bound;
  // The plain share is so small that it is rounded, or a short table would keep its wild target.
  const std::size_t tail = (y.rows() + (robust ? 0 : rows_per_end_row / 2)) / rows_per_end_row;
  std::vector<double> bounds;
  std::vector<double> values(y.rows());
  for (std::size_t o = 0; o < y.columns(); ++o) {
    for (std::size_t row = 0; row < y.rows(); ++row) values[row] = y(row, o);
    std::ranges::sort(values);
    const double width = values[values.size() - 1 - tail] - values[tail];
    bounds.push_back(width > 0.0 ? widths * width : HUGE_VAL);
  }
  return bounds;
}

}  // namespace

ForgettingSearch choose_forgetting(const Samples& x, const MatrixView& y,
                                   const ForgettingGrid& grid, const RidgeOptions& options,
                                   std::span<const double> weights) {
  if (y.columns() == 0) throw InvalidInput("y has no outputs");
  linalg::require_valid_values(y, "y");
  const std::vector<double> shares = shares_of(y.rows(), weights);
  const bool robust = options.huber != 0.0;
  const std::vector<double> bounds = largest_errors(y, robust);
  return search(y.rows(), grid, options, [&](const RidgeOptions& candidate) {
    const Matrix predicted =
        OnlineRidge(x.columns(), y.columns(), candidate).prequential(x, y, weights);
    double error = 0.0;
    for (std::size_t row = 0; row < y.rows(); ++row) {
      for (std::size_t o = 0; shares[row] > 0.0 && o < y.columns(); ++o) {
        const double miss = std::min(std::fabs(predicted(row, o) - y(row, o)), bounds[o]);
        error += shares[row] * (robust ? miss : miss * miss);
      }
    }
    return error / static_cast<double>(y.columns());
  });
}

ForgettingSearch choose_forgetting(const Samples& x, std::span<const int> labels,
                                   const ForgettingGrid& grid, const RidgeOptions& options,
                                   std::span<const double> weights) {
  const std::vector<double> shares = shares_of(labels.size(), weights);
  return search(labels.size(), grid, options, [&](const RidgeOptions& candidate) {
    const std::vector<int> predicted =
        OnlineRidgeClassifier(x.columns(), candidate).prequential(x, labels, weights);
    double error = 0.0;
    for (std::size_t row = 0; row < labels.size(); ++row) {
      if (predicted[row] != labels[row]) error += shares[row];
    }
    return error;
  });
}

}  // namespace fitlet
