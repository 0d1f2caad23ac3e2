#pragma once

#include <memory>
#include <string_view>

#include "data/readers/text_source.hpp"

namespace fitlet::data {

/// Reads pairs up to a comment or the line's end, which must be there. Returns what is wrong with
/// them, if anything.
std::string read_pairs(const char*& position, const char* last, SparseMatrix& entries,
                       char decimal = '.');

/// Whether most lines of `sample` are a label followed by index:value pairs.
[[nodiscard]] bool looks_like_libsvm(std::string_view sample, const Schema* schema);

[[nodiscard]] std::unique_ptr<CellSource> open_libsvm(TextInput text, char decimal);

}  // namespace fitlet::data
