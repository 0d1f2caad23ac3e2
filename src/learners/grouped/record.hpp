#pragma once

#include <cstddef>

#include "fitlet/ridge.hpp"
#include "learners/ridge/posterior.hpp"

// A record is a ridge model of one output as a run of doubles, without padding or pointers. The
// numbers are those of RidgeState, and a model file stores them in this order.
namespace fitlet::grouped {

/// Where each part of a record starts.
struct Layout {
  static constexpr std::size_t rows_seen = 0;
  static constexpr std::size_t weight_sum = 1;
  static constexpr std::size_t target_high = 2;
  static constexpr std::size_t target_low = 3;
  static constexpr std::size_t objective = 4;
  static constexpr std::size_t spread = 5;
  static constexpr std::size_t weights = 6;

  [[nodiscard]] constexpr std::size_t mean_high() const { return weights + features; }
  [[nodiscard]] constexpr std::size_t mean_low() const { return weights + 2 * features; }
  [[nodiscard]] constexpr std::size_t diagonal() const { return weights + 3 * features; }
  [[nodiscard]] constexpr std::size_t information() const { return weights + 4 * features; }
  [[nodiscard]] constexpr std::size_t upper() const { return weights + 5 * features; }
  [[nodiscard]] constexpr std::size_t penalty() const {
    return upper() + ridge::packed_start(features);
  }
  [[nodiscard]] constexpr std::size_t size() const { return penalty() + (forgets ? features : 0); }

  std::size_t features;
  /// Only under forgetting does the penalty differ from alpha, and have its place.
  bool forgets;
};

/// Writes a state that has its covariance.
void write_record(const RidgeState& state, const Layout& layout, double* record);
[[nodiscard]] RidgeState state_in(const double* record, const Layout& layout,
                                  const RidgeOptions& options);

[[nodiscard]] inline ridge::OutputState output_in(const double* record) {
  return {record[Layout::target_high], record[Layout::target_low], record[Layout::objective],
          record[Layout::spread]};
}

[[nodiscard]] inline ridge::Posterior posterior_in(const double* record, const Layout& layout,
                                                   const RidgeOptions& options) {
  return {.options = &options,
          .features = layout.features,
          .rows_seen = record[Layout::rows_seen],
          .weight_sum = record[Layout::weight_sum],
          .output = output_in(record),
          .weights = record + Layout::weights,
          .mean_high = record + layout.mean_high(),
          .mean_low = record + layout.mean_low(),
          .upper = record + layout.upper(),
          .diagonal = record + layout.diagonal(),
          .penalty = layout.forgets ? record + layout.penalty() : nullptr};
}

}  // namespace fitlet::grouped
