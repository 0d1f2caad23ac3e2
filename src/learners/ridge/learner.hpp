#pragma once

#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

#include "learners/ridge/batch.hpp"
#include "learners/ridge/core.hpp"
#include "learners/ridge/kept_rows.hpp"
#include "learners/ridge/options.hpp"
#include "learners/ridge/removal_guard.hpp"

namespace fitlet::ridge {

struct DeferredRows;

/// What stands behind an OnlineRidge: the core, and the parts that some options add to it.
struct Learner {
  explicit Learner(Core fitted, std::shared_ptr<const RandomFeatures> features = nullptr);

  /// The same sizes and options, with nothing learned.
  [[nodiscard]] Learner blank() const;

  [[nodiscard]] std::size_t input_size() const { return map ? map->inputs() : core.features(); }

  /// These check the sizes against the model's.
  [[nodiscard]] Inputs inputs(const Samples& x) const;
  [[nodiscard]] Batch batch(const Samples& x, const MatrixView& y,
                            std::span<const double> weights) const;

  /// Learns a block by the fastest route; with `predictions`, writes each row's from just before.
  void learn(const Batch& batch, Matrix* predictions);

  /// True after fit_dual, which leaves only weights and means.
  [[nodiscard]] bool lacks_covariance() const { return core.rows_seen > 0 && !core.has_factors(); }
  /// Keeps the rows of such a fit, from which the covariance can be built later.
  void keep(const Batch& batch);
  /// Throws InvalidInput if there is neither a covariance nor the rows for one.
  void require_online() const;
  /// Builds the covariance, if that is lacking.
  void go_online();
  /// The same model without deferred rows: wide ones are kept dense, and others give the
  /// covariance.
  [[nodiscard]] Learner storable() const;

  /// Calls visit(core) on a core that has its covariance.
  template <class Visit>
  auto with_covariance(const Visit& visit) const {
    if (!lacks_covariance()) return visit(core);
    if (deferred) return visit(deferred_core());
    Learner online = *this;
    online.go_online();
    return visit(std::as_const(online.core));
  }

  Core core;
  std::shared_ptr<const RandomFeatures> map;
  /// Room for one mapped row.
  std::vector<double> mapped_row;
  /// The window, or the rows of a wide fit.
  KeptRows kept;
  RemovalGuard guard;
  /// Rows that have left the window since it was last refitted.
  std::uint64_t removals = 0;
  /// Whether the targets are a classifier's 0/1 indicators.
  bool indicators = false;
  /// The sparse rows of a fit that lacks its covariance. Copies of the model share them.
  std::shared_ptr<DeferredRows> deferred;

 private:
  void keep_dense(const Batch& batch);
  [[nodiscard]] const Core& deferred_core() const;
};

/// Checks the sizes and options, and draws the random features.
[[nodiscard]] Learner blank_learner(std::size_t features, std::size_t outputs,
                                    const RidgeOptions& options);

}  // namespace fitlet::ridge
