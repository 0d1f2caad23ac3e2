#pragma once

#include <memory>

#include "io/text_source.hpp"

namespace fitlet::io {

/// A table of text, with cells between commas, semicolons, tabs, bars or spaces.
[[nodiscard]] std::unique_ptr<Source> open_table(TextInput text, const SourceRequest& request);

}  // namespace fitlet::io
