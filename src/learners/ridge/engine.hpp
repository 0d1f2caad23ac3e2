#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <optional>
#include <utility>
#include <vector>

#include "learners/ridge/batch.hpp"
#include "learners/ridge/deferred_covariance.hpp"
#include "learners/ridge/dual_window.hpp"
#include "learners/ridge/estimate.hpp"
#include "learners/ridge/huber.hpp"
#include "learners/ridge/kept_rows.hpp"
#include "learners/ridge/options.hpp"
#include "learners/ridge/removal_guard.hpp"

namespace fitlet::ridge {

/// What stands behind an OnlineRidge: the Estimate, and the parts that some options add to it.
struct Engine {
  explicit Engine(Estimate fitted, std::shared_ptr<const RandomFeatures> features = nullptr);

  /// The same sizes and options, with nothing learned.
  [[nodiscard]] Engine blank() const;

  [[nodiscard]] std::size_t input_size() const { return map ? map->inputs() : estimate.features(); }

  /// These check the sizes against the model's.
  [[nodiscard]] FeatureRows inputs(const Samples& x) const;
  [[nodiscard]] Batch batch(const Samples& x, const MatrixView& y,
                            std::span<const double> weights) const;

  /// Learns a block by the fastest route; with `predictions`, writes each row's from just before.
  void learn(const Batch& batch, Matrix* predictions);
  /// Raises largest_input for rows that have been learned.
  void note_inputs(const Samples& x);

  /// True while the model is in the dual form, in which the estimate has only weights and means.
  [[nodiscard]] bool lacks_covariance() const {
    return estimate.rows_seen > 0 && !estimate.has_factors();
  }
  /// Throws InvalidInput if there is neither a covariance nor a way to build one.
  void require_online() const;
  /// Builds the covariance, if that is lacking.
  void go_online();

  /// Calls visit(estimate) on an estimate that has its covariance.
  template <class Visit>
  auto with_covariance(const Visit& visit) const {
    if (!lacks_covariance()) return visit(estimate);
    require_online();
    return deferred ? visit(deferred->completed(estimate)) : visit(completed_window());
  }

  Estimate estimate;
  std::shared_ptr<const RandomFeatures> map;
  /// Scratch for one mapped row.
  std::vector<double> mapped_row;
  /// See RidgeState::largest_input.
  double largest_input = 0.0;
  /// Empty without a window.
  KeptRows window;
  /// For a time window, the time of each of those rows. A row's time joins just before the row.
  std::optional<std::deque<Time>> times;
  /// Takes the covariance's place while that cannot give up rows accurately.
  std::optional<DualWindow> dual_window;
  std::optional<Huber> huber;
  RemovalGuard guard;
  /// Rows that have left the window since it was last refitted.
  std::uint64_t removals = 0;
  TargetKind targets = TargetKind::amounts;
  /// Null unless a fit has left the covariance for later.
  std::shared_ptr<const DeferredCovariance> deferred;

 private:
  [[nodiscard]] Estimate completed_window() const;
};

/// Checks the sizes and options, and draws the random features.
[[nodiscard]] Engine blank_engine(std::size_t features, std::size_t outputs,
                                  const RidgeOptions& options);

}  // namespace fitlet::ridge
