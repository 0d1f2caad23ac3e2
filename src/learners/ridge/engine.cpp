#include "learners/ridge/engine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "fitlet/error.hpp"
#include "learners/ridge/gram_route.hpp"
#include "learners/ridge/row_by_row.hpp"
#include "learners/ridge/window.hpp"
#include "linalg/samples.hpp"
#include "runtime/threads.hpp"

namespace fitlet::ridge {

Engine::Engine(Estimate fitted, std::shared_ptr<const RandomFeatures> features)
    : estimate(std::move(fitted)),
      map(std::move(features)),
      mapped_row(map ? map->count() : 0),
      window(estimate.features(), estimate.outputs(), estimate.options.window) {
  if (estimate.options.time_window.span != 0.0) times.emplace();
  if (estimate.options.huber != 0.0) huber.emplace(estimate.features(), estimate.outputs());
}

Engine Engine::blank() const {
  Engine fresh(Estimate(estimate.features(), estimate.outputs(), estimate.options), map);
  fresh.targets = targets;
  return fresh;
}

FeatureRows Engine::inputs(const Samples& x) const {
  linalg::require_columns(x, input_size());
  return FeatureRows(x, map.get(), runtime::Context(estimate.options.n_jobs));
}

Batch Engine::batch(const Samples& x, const MatrixView& y, std::span<const double> weights) const {
  if (y.columns() != estimate.outputs()) {
    throw InvalidInput(
        fmt::format("y has {} outputs, but the model expects {}", y.columns(), estimate.outputs()));
  }
  return {inputs(x), y, weights, runtime::Context(estimate.options.n_jobs)};
}

void Engine::learn(const Batch& batch, Matrix* predictions) {
  if (batch.rows() == 0) return;
  if (huber) {
    learn_robustly(*this, batch, predictions);
  } else if (estimate.options.has_window()) {
    slide_window(*this, batch, predictions);
  } else if (lacks_covariance()) {
    // On a copy, so that a refusal leaves the model in the form that it had.
    batch.x.require_valid();
    Engine online = *this;
    online.go_online();
    online.learn(batch, predictions);
    *this = std::move(online);
  } else if (predictions != nullptr) {
    learn_row_by_row(estimate, batch, predictions);
  } else {
    learn_batch(estimate, batch);
  }
  note_inputs(batch.x.given());
}

void Engine::note_inputs(const Samples& x) {
  if (!map) return;
  double largest = 0.0;
  const auto note = [&](const auto* values, std::size_t count, std::ptrdiff_t stride) {
    for (std::size_t i = 0; i < count; ++i, values += stride)
      largest = std::max(largest, std::fabs(static_cast<double>(*values)));
  };
  for (std::size_t row = 0; row < x.rows(); ++row) {
    if (const MatrixView* const dense = x.dense()) {
      dense->visit_row(
          row, [&](const auto* start) { note(start, x.columns(), dense->column_stride()); });
    } else {
      const std::span<const double> values = linalg::sparse_row(*x.sparse(), row).values;
      note(values.data(), values.size(), 1);
    }
  }
  raise_peak(largest_input, largest);
}

void Engine::require_online() const {
  if (lacks_covariance() && !deferred && !dual_window) {
    const auto n = static_cast<double>(estimate.features());
    throw InvalidInput(fmt::format(
        "this model was fitted without its covariance, which for {} features would need {:.3g} GB; "
        "fit a new one on the old and the new rows together, or learn online on random features "
        "or on fewer (at most {} after one fit, or {} in a stream or with partial_fit throughout)",
        estimate.features(), n * n * 4e-9, OnlineRidge::most_features_to_go_on,
        OnlineRidge::most_online_features));
  }
}

void Engine::go_online() {
  if (!lacks_covariance()) return;
  Estimate complete = with_covariance([](const Estimate& found) { return found; });
  complete.set_n_jobs(estimate.options.n_jobs);
  estimate = std::move(complete);
  deferred = nullptr;
  dual_window.reset();
}

Estimate Engine::completed_window() const {
  Estimate complete(estimate.features(), estimate.outputs(), estimate.options);
  KeptRows(window).visit_batch([&](const Batch& rows) { learn_batch(complete, rows); });
  keep_predictions(complete, estimate);
  complete.robust_scales = estimate.robust_scales;
  return complete;
}

Engine blank_engine(std::size_t features, std::size_t outputs, const RidgeOptions& options) {
  // This many take 17 GB.
  constexpr double most_weights = 1U << 31U;
  require_valid_options(options);
  const std::size_t width = options.random_features != 0 ? options.random_features : features;
  if (features == 0) throw InvalidInput("a model needs at least one feature");
  if (static_cast<double>(width) * std::max(1.0, static_cast<double>(outputs)) > most_weights) {
    throw InvalidInput(fmt::format("{} features and {} outputs pass the limit of {} weights", width,
                                   outputs, most_weights));
  }
  Engine engine(Estimate(width, outputs, options),
                options.random_features == 0
                    ? nullptr
                    : std::make_shared<const RandomFeatures>(features, width, options.gamma,
                                                             options.random_state));
  // Wider models may be meant for a wide fit, and claim their memory at the first row.
  if (width <= OnlineRidge::most_features_to_go_on) engine.estimate.reserve_factors();
  return engine;
}

}  // namespace fitlet::ridge
