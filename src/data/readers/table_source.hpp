#pragma once

#include <memory>

#include "data/readers/text_source.hpp"

namespace fitlet::data {

/// A table of text, with cells between commas, semicolons, tabs, bars or spaces.
[[nodiscard]] std::unique_ptr<CellSource> open_table(TextInput text, const SourceRequest& request);

}  // namespace fitlet::data
