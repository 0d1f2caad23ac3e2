#pragma once

#include <string_view>

#include "fitlet/model.hpp"

// What the learners of include/fitlet/embedded save.
namespace fitlet::model {

/// From the first four bytes or more.
[[nodiscard]] bool is_device_state(std::string_view start);

/// A model with numbered features, and classes from 0. Throws InvalidInput.
[[nodiscard]] Model model_from_device_state(std::string_view bytes);

}  // namespace fitlet::model
