#pragma once

#include <vector>

#include "command.hpp"
#include "fitlet/train.hpp"

namespace fitlet::cli {

/// An option that a model keeps for life.
struct RidgeSetting {
  Option option;
  bool (*same)(const RidgeOptions&, const RidgeOptions&);
};

template <auto field>
RidgeSetting setting_of(Option option) {
  return {option,
          [](const RidgeOptions& a, const RidgeOptions& b) { return a.*field == b.*field; }};
}

/// Declares --no-intercept, --forgetting, --window, --time-window and --huber, and returns them.
/// Only a command that gives its `recipe` can choose the forgetting.
std::vector<RidgeSetting> declare_ridge_options(Command& command, RidgeOptions& options,
                                                RidgeRecipe* recipe = nullptr);

/// Declares --group and --adaptive-std, and returns the second.
Option declare_groups(Command& command, DataOptions& data, bool& adaptive_std);

}  // namespace fitlet::cli
