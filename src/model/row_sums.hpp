#pragma once

#include <cstddef>
#include <limits>
#include <span>

#include "fitlet/ledger.hpp"
#include "fitlet/ridge.hpp"
#include "fitlet/schema.hpp"
#include "linalg/vectors.hpp"

// The arithmetic of RowSums.
namespace fitlet::model {

/// In a list of where things go, one that is dropped.
inline constexpr std::size_t dropped = std::numeric_limits<std::size_t>::max();

/// Whether a learner keeps the means of the encoded features, and so the sums of all its rows.
inline bool has_means(const RidgeOptions& options) {
  return options.fit_intercept && options.random_features == 0;
}

/// Those of no rows. Numbered features have neither gaps nor categories, and get no sums.
[[nodiscard]] RowSums blank_sums(const Schema& schema);

/// One encoded row. Its missing cells are at `gaps`, and are 0 in `x`.
struct TalliedRow {
  std::span<const double> x;
  std::span<const std::size_t> gaps;
  std::span<const double> y;
  double weight;
};

inline void add_row(RowSums& sums, const TalliedRow& row, Task task) {
  ++sums.rows;
  sums.weight += row.weight;
  if (!sums.present.empty()) {
    // A row up to this long is added sooner than the widest instructions can be called on it.
    constexpr std::size_t longest_inline = 24;
    if (row.x.size() > longest_inline) {
      linalg::add_scaled(sums.present.data(), row.weight, row.x.data(), row.x.size());
    } else {
      double* __restrict const present = sums.present.data();
      for (std::size_t j = 0; j < row.x.size(); ++j) present[j] += row.weight * row.x[j];
    }
    for (const std::size_t feature : row.gaps) sums.missing[feature] += row.weight;
  }
  if (sums.targets.empty()) return;
  // The targets are summed as the learner takes them: an indicator for each class, or -1 and +1.
  if (task == Task::classify) {
    sums.targets[static_cast<std::size_t>(row.y.front())] += row.weight;
    return;
  }
  for (std::size_t k = 0; k < row.y.size(); ++k)
    sums.targets[k] += row.weight * (task == Task::multilabel ? 2 * row.y[k] - 1 : row.y[k]);
}

void add(RowSums& sums, const RowSums& more);

/// A sum that cancels becomes exactly 0, since what rounding leaves would tell of the rows.
[[nodiscard]] double difference(double sum, double less);
void subtract(RowSums& sums, const RowSums& less);

/// Whether the two have other mean rows, beyond rounding.
[[nodiscard]] bool means_differ(const RowSums& first, const RowSums& second);

/// Moves value k to places[k] among `size` values, of which the new ones are 0.
void rearrange(std::vector<double>& values, std::size_t size, std::span<const std::size_t> places);

}  // namespace fitlet::model
