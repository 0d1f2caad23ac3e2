#include "learners/ridge/learner.hpp"

#include <fmt/format.h>

#include <mutex>
#include <utility>

#include "fitlet/error.hpp"
#include "learners/ridge/dual_route.hpp"
#include "learners/ridge/gram_route.hpp"
#include "learners/ridge/pipeline.hpp"
#include "learners/ridge/sparse_layouts.hpp"
#include "learners/ridge/window.hpp"
#include "linalg/samples.hpp"
#include "runtime/threads.hpp"

namespace fitlet::ridge {

struct DeferredRows {
  explicit DeferredRows(const Batch& batch)
      : x(copy_of(*batch.x.sparse())),
        y(Matrix::unset(batch.rows(), batch.y.columns())),
        weights(batch.weights.begin(), batch.weights.end()) {
    const std::vector<double> no_shift(y.columns());
    batch.load_targets(0, no_shift.data(), {y.values().data(), y.rows(), y.columns(), y.columns()});
  }

  [[nodiscard]] Batch batch() const { return {Inputs(SparseView(x)), y, weights}; }

  SparseRows x;
  Matrix y;
  std::vector<double> weights;
  /// Made when first needed, which may be by a const method.
  std::unique_ptr<Core> online;
  std::mutex mutex;
};

Learner::Learner(Core fitted, std::shared_ptr<const RandomFeatures> features)
    : core(std::move(fitted)),
      map(std::move(features)),
      mapped_row(map ? map->count() : 0),
      kept(core.features(), core.outputs(), core.options.window) {}

Learner Learner::blank() const {
  Learner fresh(Core(core.features(), core.outputs(), core.options), map);
  fresh.indicators = indicators;
  return fresh;
}

Inputs Learner::inputs(const Samples& x) const {
  linalg::require_columns(x, input_size());
  return Inputs(x, map.get(), core.options.n_jobs);
}

Batch Learner::batch(const Samples& x, const MatrixView& y, std::span<const double> weights) const {
  if (y.columns() != core.outputs()) {
    throw InvalidInput(
        fmt::format("y has {} outputs, but the model expects {}", y.columns(), core.outputs()));
  }
  return {inputs(x), y, weights, core.options.n_jobs};
}

void Learner::learn(const Batch& batch, Matrix* predictions) {
  if (batch.rows() == 0) return;
  if (lacks_covariance()) batch.x.require_valid();
  go_online();
  if (core.options.window != 0) {
    slide_window(*this, batch, predictions);
  } else if (predictions != nullptr) {
    learn_in_turn(core, batch, predictions);
  } else {
    learn_batch(core, batch);
  }
}

void Learner::require_online() const {
  if (lacks_covariance() && kept.size() == 0 && !deferred) {
    const auto n = static_cast<double>(core.features());
    throw InvalidInput(fmt::format(
        "this model was fitted without its covariance, which for {} features would need {:.3g} GB; "
        "fit a new one on the old and the new rows together, or learn online on random features "
        "or on fewer (at most {} after one fit, or {} in a stream or with partial_fit throughout)",
        core.features(), n * n * 4e-9, most_features_to_keep_rows,
        OnlineRidge::most_online_features));
  }
}

void Learner::keep(const Batch& batch) {
  if (batch.x.sparse() == nullptr) return keep_dense(batch);
  deferred = std::make_shared<DeferredRows>(batch);
}

void Learner::keep_dense(const Batch& batch) {
  kept = KeptRows(core.features(), core.outputs(), batch.rows());
  batch.visit_rows(0, runtime::available_threads(core.options.n_jobs),
                   [&](std::size_t row, const double* x, const double* y) {
                     kept.push({x, y, batch.weight(row)});
                   });
}

const Core& Learner::deferred_core() const {
  const std::lock_guard lock(deferred->mutex);
  if (!deferred->online) {
    Core online(core.features(), core.outputs(), core.options);
    learn_batch(online, deferred->batch());
    // The weights and means found before stay, so that predictions do not change by a bit.
    online.arrays.weights = core.arrays.weights;
    online.arrays.mean_high = core.arrays.mean_high;
    online.arrays.mean_low = core.arrays.mean_low;
    for (std::size_t o = 0; o < core.outputs(); ++o) {
      online.arrays.outputs[o].mean_high = core.arrays.outputs[o].mean_high;
      online.arrays.outputs[o].mean_low = core.arrays.outputs[o].mean_low;
    }
    deferred->online = std::make_unique<Core>(std::move(online));
  }
  return *deferred->online;
}

void Learner::go_online() {
  if (!lacks_covariance()) return;
  require_online();
  Learner online = blank();
  if (deferred) {
    online.core = deferred_core();
    online.core.set_n_jobs(core.options.n_jobs);
  } else {
    kept.visit_batch([&](const Batch& rows) { learn_batch(online.core, rows); });
  }
  *this = std::move(online);
}

Learner Learner::storable() const {
  Learner copy = *this;
  if (!deferred) return copy;
  if (const Batch rows = deferred->batch(); is_wide(rows.x)) {
    copy.keep_dense(rows);
    copy.deferred = nullptr;
  } else {
    copy.go_online();
  }
  return copy;
}

Learner blank_learner(std::size_t features, std::size_t outputs, const RidgeOptions& options) {
  constexpr double most_weights = 1U << 31U;
  require_valid_options(options);
  const std::size_t width = options.random_features != 0 ? options.random_features : features;
  if (features == 0) throw InvalidInput("a model needs at least one feature");
  if (static_cast<double>(width) * std::max(1.0, static_cast<double>(outputs)) > most_weights) {
    throw InvalidInput(fmt::format("{} features and {} outputs pass the limit of {} weights", width,
                                   outputs, most_weights));
  }
  Learner learner(Core(width, outputs, options),
                  options.random_features == 0
                      ? nullptr
                      : std::make_shared<const RandomFeatures>(features, width, options.gamma,
                                                               options.random_state));
  // Wider models may be meant for a wide fit, and claim their memory at the first row.
  if (width <= most_features_to_keep_rows) learner.core.reserve_factors();
  return learner;
}

}  // namespace fitlet::ridge
