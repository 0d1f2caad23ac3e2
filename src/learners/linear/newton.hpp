#pragma once

#include "learners/linear/newton_system.hpp"
#include "learners/linear/problem.hpp"

namespace fitlet::linear {

/// Solves an L2-penalised problem by Newton's method with an exact line search.
///
/// A squared loss is piecewise quadratic, so the method ends at the minimum after a few steps. The
/// other losses have a corner. It is rounded off over a band, which makes a problem of the same
/// kind; then each row's interval is shifted by its multiplier, the band narrows, and so on. That
/// is the method of multipliers, which is exact without the band going to 0.
///
/// References: Keerthi and DeCoste, "A Modified Finite Newton Method for Fast Solution of Large
/// Scale Linear SVMs", JMLR 6, 2005; Rockafellar, "Augmented Lagrangians and Applications of the
/// Proximal Point Algorithm in Convex Programming", 1976.
void solve_by_newton(const Problem& problem, NewtonSystem& system, Solution& solution,
                     const runtime::Context& context);

/// The usual cost of that from a cold start, if this share of the rows is near the curve.
[[nodiscard]] double newton_cost(const Design& x, std::size_t terms, bool squared,
                                 double share = 1);

}  // namespace fitlet::linear
