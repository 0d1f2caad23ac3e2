#pragma once

#include <vector>

#include "command.hpp"
#include "fitlet/ridge.hpp"

namespace fitlet::cli {

inline constexpr Range penalty_range = {
    [](double value) { return value >= 1e-100 && value <= 1e100; }, "from 1e-100 to 1e100"};

/// Declares --no-intercept, --forgetting and --window, and returns them.
std::vector<Option> declare_ridge_options(Command& command, RidgeOptions& options);

}  // namespace fitlet::cli
