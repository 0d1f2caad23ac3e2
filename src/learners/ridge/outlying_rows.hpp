#pragma once

#include <cstddef>
#include <vector>

#include "learners/ridge/batch.hpp"

namespace fitlet::ridge {

/// The rows with a cell that lies far outside the range of all others in its column, as a lone fill
/// value does. Rows without weight take no part. A row may be listed more than once.
[[nodiscard]] std::vector<std::size_t> outlying_rows(const Batch& batch);

}  // namespace fitlet::ridge
