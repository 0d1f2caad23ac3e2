#include "ridge/learner.hpp"

#include <fmt/core.h>

#include <utility>

#include "compute/samples.hpp"
#include "fitlet/error.hpp"
#include "ridge/dual_route.hpp"
#include "ridge/gram_route.hpp"

namespace fitlet::ridge {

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
  compute::require_columns(x, input_size());
  return Inputs(x, map.get());
}

Batch Learner::batch(const Samples& x, const MatrixView& y, std::span<const double> weights) const {
  if (y.columns() != core.outputs()) {
    throw InvalidInput(
        fmt::format("y has {} outputs, but the model expects {}", y.columns(), core.outputs()));
  }
  return {inputs(x), y, weights};
}

void Learner::require_online() const {
  if (is_wide() && kept.size() == 0) {
    const auto n = static_cast<double>(core.features());
    throw InvalidInput(fmt::format(
        "this model was fitted in the dual form and has no covariance, which for {} features "
        "would need {:.3g} GB; fit again on all the rows, or learn online on fewer features (at "
        "most {} after fit, {} with partial_fit from the start) or on random features",
        core.features(), n * n * 4e-9, most_features_to_keep_rows,
        OnlineRidge::most_online_features));
  }
}

void Learner::go_online() {
  if (!is_wide()) return;
  require_online();
  Learner online = blank();
  kept.visit_batch([&](const Batch& rows) { learn_batch(online.core, rows); });
  *this = std::move(online);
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
