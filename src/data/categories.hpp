#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "data/findings.hpp"

namespace fitlet::data {

/// The categories or classes of a column, sorted. Values that are one but for letter case go by
/// their first spelling; if that is in doubt, it throws InvalidInput. Likely slips go to `notes`.
[[nodiscard]] std::vector<std::string> list_categories(const Findings& found, std::size_t column,
                                                       std::vector<std::string>& notes);

}  // namespace fitlet::data
