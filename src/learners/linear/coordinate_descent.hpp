#pragma once

#include "learners/linear/problem.hpp"

namespace fitlet::linear {

/// Solves an L2-penalised problem by steps on one dual variable at a time, in random order. Rows
/// that have settled at a bound are set aside, and looked at again whenever the gap is measured.
///
/// That is the quickest way where rows are nearly orthogonal, as in text, and can be very slow
/// elsewhere. So it returns false as soon as Newton's method promises to finish sooner, and leaves
/// a solution for that to start from.
///
/// Reference: Hsieh, Chang, Lin, Keerthi and Sundararajan, "A Dual Coordinate Descent Method for
/// Large-scale Linear SVM", ICML 2008.
[[nodiscard]] bool solve_by_coordinates(const Problem& problem, Solution& solution,
                                        const runtime::Context& context);

/// The usual cost of that, unless it does so badly that it soon gives up.
[[nodiscard]] double coordinates_cost(const Design& x, std::size_t terms, bool squared, double C);

}  // namespace fitlet::linear
