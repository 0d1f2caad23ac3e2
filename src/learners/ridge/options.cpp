#include "learners/ridge/options.hpp"

#include <fmt/format.h>

#include "fitlet/error.hpp"
#include "fitlet/options.hpp"

namespace fitlet::ridge {

void require_valid_options(const RidgeOptions& options) {
  require_in_range("alpha", options.alpha);
  require_in_range("forgetting", options.forgetting);
  if (options.huber != 0.0) require_in_range("huber", options.huber);
  if (options.forgetting < 1.0 && options.window != 0) {
    throw InvalidInput("forgetting and window are two ways to drop old rows; choose one");
  }
  if (options.time_window.span != 0.0) {
    require_in_range("time_window", options.time_window.span);
    if (options.forgetting < 1.0 || options.window != 0) {
      throw InvalidInput(fmt::format("{} and {} are two ways to drop old rows; choose one",
                                     spelled("time_window"),
                                     spelled(options.window != 0 ? "window" : "forgetting")));
    }
  }
  if (options.random_features > OnlineRidge::most_online_features) {
    throw InvalidInput(fmt::format("random_features must be at most {}, got {}",
                                   OnlineRidge::most_online_features, options.random_features));
  }
}

void require_all_rows_count(const RidgeOptions& options, std::string_view action) {
  if (options.huber != 0.0) {
    throw InvalidInput(fmt::format(
        "cannot {} a model with huber: what a row weighs depends on the rows before it", action));
  }
  if (!weighs_by_age(options)) return;
  throw InvalidInput(fmt::format("cannot {} a model with {}: what a row weighs depends on its age",
                                 action, options.has_window() ? "a window" : "forgetting"));
}

void require_fit_for_classes(const RidgeOptions& options) {
  if (options.huber == 0.0) return;
  throw InvalidOption(spelled("huber") + " is for regression, but the targets are classes");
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
