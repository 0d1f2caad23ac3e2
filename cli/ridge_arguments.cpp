#include "ridge_arguments.hpp"

namespace fitlet::cli {
namespace {

Option declare_forgetting(Command& command, RidgeOptions& options, RidgeRecipe* recipe) {
  const auto set = [&options, recipe](const std::string& text) {
    const std::vector<double> given = text == "auto"
                                          ? std::vector<double>()
                                          : parse_numbers(text, option_named("forgetting").range);
    if (given.size() == 1) {
      options.forgetting = given.front();
    } else if (recipe != nullptr) {
      recipe->choose_forgetting = true;
      recipe->forgettings = given;
    } else {
      throw UsageError(
          "a stream takes one value\n  hint: start the model on past rows, with `fitlet ridge DATA "
          "--forgetting auto -o MODEL`");
    }
  };
  const std::string choice =
      recipe != nullptr ? "; auto, or a list A,B,C, chooses by prequential error" : "";
  return command.option("--forgetting", "B", help_of("forgetting") + choice, set).shown_as("1");
}

}  // namespace

std::vector<RidgeSetting> declare_ridge_options(Command& command, RidgeOptions& options,
                                                RidgeRecipe* recipe) {
  const Option intercept = command.flag("--no-intercept", "Learn no intercept",
                                        [&options] { options.fit_intercept = false; });
  const Option forgetting = declare_forgetting(command, options, recipe);
  const Option window = command.listed("window", options.window).excludes(forgetting);
  const Option time_window = command.option(
      "--time-window", "SPAN", help_of("time_window"),
      [&options](const std::string& text) { options.time_window = parse_time_window(text); });
  const Option huber =
      command.option("--huber", "K", help_of("huber"), [&options](const std::string& text) {
        options.huber = parse_number(text, option_named("huber").range);
      });
  return {
      setting_of<&RidgeOptions::fit_intercept>(intercept),
      setting_of<&RidgeOptions::forgetting>(forgetting), setting_of<&RidgeOptions::window>(window),
      setting_of<&RidgeOptions::time_window>(time_window), setting_of<&RidgeOptions::huber>(huber)};
}

Option declare_groups(Command& command, DataOptions& data, bool& adaptive_std) {
  const Option group = command.listed("group", data.group);
  return command.listed("adaptive_std", adaptive_std).needs(group);
}

}  // namespace fitlet::cli
