#include "ridge_arguments.hpp"

namespace fitlet::cli {

std::vector<RidgeSetting> declare_ridge_options(Command& command, RidgeOptions& options) {
  const Option intercept = command.flag("--no-intercept", "Learn no intercept",
                                        [&options] { options.fit_intercept = false; });
  const Option forgetting = command.listed("forgetting", options.forgetting);
  const Option window = command.listed("window", options.window).excludes(forgetting);
  return {setting_of<&RidgeOptions::fit_intercept>(intercept),
          setting_of<&RidgeOptions::forgetting>(forgetting),
          setting_of<&RidgeOptions::window>(window)};
}

}  // namespace fitlet::cli
