#pragma once

#include "learners/linear/problem.hpp"

namespace fitlet::linear {

/// Solves any problem by a primal-dual interior-point method, from a start of its own. It takes
/// some tens of factorisations, whatever C and the scales of the rows and columns are: it keeps the
/// dual variables as numbers of their own, and no row ever has to be placed exactly on its edge.
///
/// The rows or the columns must be few enough for a Hessian.
///
/// Reference: Mehrotra, "On the Implementation of a Primal-Dual Interior Point Method", SIAM
/// Journal on Optimization 2, 1992.
void solve_by_interior_point(const Problem& problem, Solution& solution,
                             const runtime::Context& context);

}  // namespace fitlet::linear
