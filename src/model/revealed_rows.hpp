#pragma once

#include <cstddef>

#include "fitlet/model.hpp"

namespace fitlet::model {

/// One row is its own mean, and two lie on either side of theirs, as far as their squares say.
inline constexpr std::size_t most_revealed_rows = 2;

/// Whether the sums of a ridge on kernel values, which are never negative, may give a row back.
[[nodiscard]] bool kernel_sums_reveal_a_row(const OnlineRidge& ridge);

/// Whether a ridge model's sums may give a row back. Those of a column that only one row has, such
/// as a rare category, word or class, are a multiple of that row.
[[nodiscard]] bool sums_reveal_a_row(const Model& model);

}  // namespace fitlet::model
