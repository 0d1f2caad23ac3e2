#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <variant>
#include <vector>

namespace fitlet {

/// Counts by row and column, such as a confusion matrix.
using CountTable = std::vector<std::vector<std::int64_t>>;

/// Named values that describe something, in the order in which to show them.
using Fact =
    std::variant<bool, std::int64_t, double, std::string, std::vector<std::string>, CountTable>;
using Facts = std::vector<std::pair<std::string, Fact>>;

}  // namespace fitlet
