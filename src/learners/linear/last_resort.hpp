#pragma once

#include "learners/linear/problem.hpp"

namespace fitlet::linear {

/// Improves a solution that is short of its gap, by the interior-point method. A large problem is
/// first cut down to the rows that are near their edges or, under the L1 penalty, to the columns
/// that are near being used; each round chooses them anew.
///
/// Returns false if those are still too many for a Hessian.
bool solve_as_last_resort(const Problem& problem, Solution& solution,
                          const runtime::Context& context);

}  // namespace fitlet::linear
