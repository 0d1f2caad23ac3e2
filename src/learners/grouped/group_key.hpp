#pragma once

#include <string>

#include "fitlet/grouped_ridge.hpp"

namespace fitlet::grouped {

/// Whether both keys stand for one number, truth value or time, however they are spelled; or
/// whether all their parts match.
[[nodiscard]] bool have_one_value(const GroupKey& first, const GroupKey& second);

/// A text from which GroupKey makes the same key again.
[[nodiscard]] std::string stored_spelling(const GroupKey& key);

}  // namespace fitlet::grouped
