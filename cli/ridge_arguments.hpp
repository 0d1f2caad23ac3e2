#pragma once

#include <vector>

#include "command.hpp"
#include "fitlet/ridge.hpp"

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

/// Declares --no-intercept, --forgetting and --window, and returns them.
std::vector<RidgeSetting> declare_ridge_options(Command& command, RidgeOptions& options);

}  // namespace fitlet::cli
