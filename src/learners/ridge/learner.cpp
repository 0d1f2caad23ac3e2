#include "learners/ridge/learner.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "fitlet/error.hpp"
#include "learners/ridge/gram_route.hpp"
#include "learners/ridge/pipeline.hpp"
#include "learners/ridge/window.hpp"
#include "linalg/samples.hpp"
#include "runtime/threads.hpp"

namespace fitlet::ridge {

Learner::Learner(Core fitted, std::shared_ptr<const RandomFeatures> features)
    : core(std::move(fitted)),
      map(std::move(features)),
      mapped_row(map ? map->count() : 0),
      window(core.features(), core.outputs(), core.options.window) {}

Learner Learner::blank() const {
  Learner fresh(Core(core.features(), core.outputs(), core.options), map);
  fresh.targets = targets;
  return fresh;
}

Inputs Learner::inputs(const Samples& x) const {
  linalg::require_columns(x, input_size());
  return Inputs(x, map.get(), runtime::Context(core.options.n_jobs));
}

Batch Learner::batch(const Samples& x, const MatrixView& y, std::span<const double> weights) const {
  if (y.columns() != core.outputs()) {
    throw InvalidInput(
        fmt::format("y has {} outputs, but the model expects {}", y.columns(), core.outputs()));
  }
  return {inputs(x), y, weights, runtime::Context(core.options.n_jobs)};
}

void Learner::learn(const Batch& batch, Matrix* predictions) {
  if (batch.rows() == 0) return;
  if (core.options.window != 0) {
    slide_window(*this, batch, predictions);
  } else if (lacks_covariance()) {
    // On a copy, so that a refusal leaves the model in the form that it had.
    batch.x.require_valid();
    Learner online = *this;
    online.go_online();
    online.learn(batch, predictions);
    *this = std::move(online);
  } else if (predictions != nullptr) {
    learn_in_turn(core, batch, predictions);
  } else {
    learn_batch(core, batch);
  }
  note_inputs(batch.x.given());
}

void Learner::note_inputs(const Samples& x) {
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

void Learner::require_online() const {
  if (lacks_covariance() && !deferred && !dual_window) {
    const auto n = static_cast<double>(core.features());
    throw InvalidInput(fmt::format(
        "this model was fitted without its covariance, which for {} features would need {:.3g} GB; "
        "fit a new one on the old and the new rows together, or learn online on random features "
        "or on fewer (at most {} after one fit, or {} in a stream or with partial_fit throughout)",
        core.features(), n * n * 4e-9, OnlineRidge::most_features_to_go_on,
        OnlineRidge::most_online_features));
  }
}

void Learner::go_online() {
  if (!lacks_covariance()) return;
  Core complete = with_covariance([](const Core& found) { return found; });
  complete.set_n_jobs(core.options.n_jobs);
  core = std::move(complete);
  deferred = nullptr;
  dual_window.reset();
}

Core Learner::completed_window() const {
  Core complete(core.features(), core.outputs(), core.options);
  KeptRows(window).visit_batch([&](const Batch& rows) { learn_batch(complete, rows); });
  keep_predictions(complete, core);
  return complete;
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
  if (width <= OnlineRidge::most_features_to_go_on) learner.core.reserve_factors();
  return learner;
}

}  // namespace fitlet::ridge
