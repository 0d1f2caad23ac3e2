#pragma once

#include <cstddef>
#include <vector>

#include "fitlet/path.hpp"
#include "learners/paths/path_rows.hpp"

namespace fitlet::paths {

/// Solves the windows after the `doubtful` rows again, in twice the digits, and erases from that
/// list the rows that are then accurate. See slide().
void solve_precisely(const ridge::Engine& model, const PathRows& rows,
                     std::vector<std::size_t>& doubtful, RidgePath& path,
                     const runtime::Context& context);

}  // namespace fitlet::paths
