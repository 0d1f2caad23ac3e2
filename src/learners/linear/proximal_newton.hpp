#pragma once

#include "learners/linear/newton_system.hpp"
#include "learners/linear/problem.hpp"

namespace fitlet::linear {

/// Solves an L1-penalised problem with a squared loss. Each step minimises the penalty plus the
/// loss's quadratic model, over the columns that are not 0 and those that most want to be.
///
/// Reference: Yuan, Ho and Lin, "An Improved GLMNET for L1-regularized Logistic Regression",
/// JMLR 13, 2012.
void solve_by_proximal_newton(const Problem& problem, NewtonSystem& system, Solution& solution,
                              const runtime::Context& context);

}  // namespace fitlet::linear
