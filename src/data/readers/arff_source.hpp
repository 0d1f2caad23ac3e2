#pragma once

#include <memory>

#include "data/readers/text_source.hpp"

// Weka's ARFF files, dense and sparse:
// https://waikato.github.io/weka-wiki/formats_and_processing/arff_stable/
namespace fitlet::data {

/// Whether the first line that is no comment declares a relation or an attribute.
[[nodiscard]] bool looks_like_arff(TextInput& text);

[[nodiscard]] std::unique_ptr<CellSource> open_arff(TextInput text, const SourceRequest& request);

}  // namespace fitlet::data
