#include "learners/ridge/options.hpp"

#include <fmt/core.h>

#include "fitlet/error.hpp"

namespace fitlet::ridge {

void require_valid_options(const RidgeOptions& options) {
  if (!(options.alpha >= 1e-100 && options.alpha <= 1e100)) {
    throw InvalidInput(
        fmt::format("alpha must be from 1e-100 to 1e100, got {}; for least squares use one that is "
                    "tiny beside the features' squares, like 1e-9",
                    options.alpha));
  }
  if (!(options.forgetting >= 1e-6 && options.forgetting <= 1.0)) {
    throw InvalidInput(
        fmt::format("forgetting must be from 1e-6 to 1, got {}; use 1 to weight all rows equally",
                    options.forgetting));
  }
  if (options.forgetting < 1.0 && options.window != 0) {
    throw InvalidInput("forgetting and window are two ways to drop old rows; choose one");
  }
  if (options.random_features > OnlineRidge::most_online_features) {
    throw InvalidInput(fmt::format("random_features must be at most {}, got {}",
                                   OnlineRidge::most_online_features, options.random_features));
  }
}

void require_all_rows_count(const RidgeOptions& options, std::string_view action) {
  if (options.forgetting == 1.0 && options.window == 0) return;
  throw InvalidInput(fmt::format("cannot {} a model with {}: what a row weighs depends on its age",
                                 action, options.window != 0 ? "a window" : "forgetting"));
}

void require_selectable(const RidgeOptions& options, std::size_t features, std::size_t count) {
  if (options.random_features != 0) {
    throw InvalidInput("cannot select among the inputs of random features");
  }
  if (count == 0 || count > features) {
    throw InvalidInput(fmt::format("can select from 1 to {} features, not {}", features, count));
  }
}

}  // namespace fitlet::ridge
