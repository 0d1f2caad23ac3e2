#pragma once

#include <memory>
#include <string_view>

#include "data/readers/source.hpp"

// IDX and .npy files. The first axis counts the rows, and the others are flattened in C order.
namespace fitlet::data {

[[nodiscard]] bool is_idx(std::string_view head);
[[nodiscard]] bool is_npy(std::string_view head);

/// Bytes are read as value / 255, unless they are labels.
[[nodiscard]] std::unique_ptr<CellSource> open_idx(Input input, const SourceRequest& request);
[[nodiscard]] std::unique_ptr<CellSource> open_npy(Input input);

}  // namespace fitlet::data
