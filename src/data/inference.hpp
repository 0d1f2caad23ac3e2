#pragma once

#include "data/findings.hpp"
#include "fitlet/rows.hpp"
#include "fitlet/schema.hpp"

namespace fitlet::data {

/// The schema that suits the rows; adds what the user should know of it to `summary`. Throws
/// InvalidInput if a column is faulty or its meaning is in doubt.
[[nodiscard]] Schema infer_schema(const Findings& found, DataSummary& summary);

}  // namespace fitlet::data
