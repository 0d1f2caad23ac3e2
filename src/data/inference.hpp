#pragma once

#include <string>
#include <vector>

#include "data/findings.hpp"
#include "fitlet/schema.hpp"

namespace fitlet::data {

/// The schema that suits the rows; adds what the user should know of it to `notes`. Throws
/// InvalidInput if a column is faulty or its meaning is in doubt.
[[nodiscard]] Schema infer_schema(const Findings& found, std::vector<std::string>& notes);

}  // namespace fitlet::data
