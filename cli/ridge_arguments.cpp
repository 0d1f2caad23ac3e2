#include "ridge_arguments.hpp"

namespace fitlet::cli {

std::vector<RidgeSetting> declare_ridge_options(Command& command, RidgeOptions& options) {
  constexpr Range decay = {[](double value) { return value >= 1e-6 && value <= 1; },
                           "from 1e-6 to 1"};
  const Option intercept = command.flag("--no-intercept", "Learn no intercept",
                                        [&options] { options.fit_intercept = false; });
  const Option forgetting =
      command.number("--forgetting", "Decay per row: remember about 1 / (1 - this) rows",
                     options.forgetting, decay);
  const Option window =
      command.integer("--window", "Be the model of just the latest N rows", options.window, 1)
          .excludes(forgetting);
  return {setting_of<&RidgeOptions::fit_intercept>(intercept),
          setting_of<&RidgeOptions::forgetting>(forgetting),
          setting_of<&RidgeOptions::window>(window)};
}

}  // namespace fitlet::cli
