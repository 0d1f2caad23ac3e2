#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "data/findings.hpp"
#include "fitlet/rows.hpp"

namespace fitlet::data {

/// The values of a column. If all are numbers, the spellings of an exactly equal one are merged,
/// and quoted marks such as "NA" are missing.
[[nodiscard]] ValueCounts values_in(const Findings& found, std::size_t column);

/// The categories or classes of a column, sorted. Values that are one but for letter case go by
/// their first spelling; if that is in doubt, it throws InvalidInput. Likely slips go to `summary`.
[[nodiscard]] std::vector<std::string> list_categories(const Findings& found, std::size_t column,
                                                       DataSummary& summary);

}  // namespace fitlet::data
