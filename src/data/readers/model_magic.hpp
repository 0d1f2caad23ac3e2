#pragma once

#include <string_view>

namespace fitlet::data {

/// The first bytes of a model file, by which a reader knows one that was given to it as data.
inline constexpr std::string_view model_magic =
    "\x89"
    "fitlet\n";

}  // namespace fitlet::data
