// Which route a problem takes, and that each gives the right model.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "ridge/oracle.hpp"
#include "support/each_target.hpp"

namespace fitlet::testing {
namespace {

void expect_route(const Problem& problem, const Samples& x, const RidgeOptions& options,
                  RidgeRoute route) {
  OnlineRidge model(problem.x.columns(), problem.y.columns(), options);
  model.fit(x, problem.y);
  EXPECT_EQ(model.report().route, route);
  EXPECT_LT(relative_error(model, ridge_by_qr(problem, options)), 1e-8);
}

Problem scaled(Problem problem, double factor) {
  for (double& value : problem.x.values()) value *= factor;
  return problem;
}

TEST(RidgeRoutes, ATallBlockTakesTheGramRouteAsFarAsThatKeepsTheAnswer) {
  for (const auto& [difference, route] : {std::pair{1.0, RidgeRoute::gram},
                                          {3e-3, RidgeRoute::refined_gram},
                                          {1e-5, RidgeRoute::row_by_row}}) {
    Problem problem = linear_problem(2000, 20, 1, 1);
    for (std::size_t row = 0; row < problem.rows(); ++row)
      problem.x(row, 1) = problem.x(row, 0) + difference * problem.x(row, 1);
    expect_route(problem, problem.x, {.alpha = 1e-12}, route);
  }
}

TEST(RidgeRoutes, AFewRowsAreLearnedInTurnWithoutCare) {
  const Problem problem = linear_problem(6, 20, 1, 2);
  expect_route(problem, problem.x, {}, RidgeRoute::row_by_row);
  EXPECT_EQ(learn(linear_problem(500, 20, 1, 2), {}, Way::one_row).report().careful_rows, 0U);
}

TEST(RidgeRoutes, WideRowsTakeTheDualRouteEvenIfTheyRepeat) {
  Problem problem = scaled(linear_problem(40, 130, 2, 3), 100.0);
  expect_route(problem, problem.x, {}, RidgeRoute::dual);
  std::ranges::copy(problem.x.row(3), problem.x.row(30).begin());
  expect_route(problem, problem.x, {.alpha = 0.1}, RidgeRoute::dual);
}

TEST(RidgeRoutes, ManySparseFeaturesTakeConjugateGradients) {
  Problem problem = linear_problem(520, 500, 1, 4);
  const SparseMatrix x = thin_out(problem.x, 200);
  expect_route(problem, x, {}, RidgeRoute::conjugate_gradients);
}

TEST(RidgeRoutes, AShortWindowOfLargeFeaturesSlidesInTheDualForm) {
  constexpr std::size_t window = 20;
  for (const bool fit_intercept : {true, false}) {
    const Problem problem = weighted(scaled(linear_problem(200, 45, 2, 5), 1e3));
    const RidgeOptions options{.fit_intercept = fit_intercept, .window = window};
    OnlineRidge model(45, 2, options);
    for (std::size_t row = 0; row < problem.rows(); ++row) {
      model.learn_one(problem.x.row(row), problem.y.row(row), problem.weights[row]);
      if (row < window) continue;
      const Solution expected = ridge_by_qr(problem.slice(row + 1 - window, window), options);
      ASSERT_LT(relative_error(model, expected), 1e-9) << "row " << row;
    }
    EXPECT_EQ(model.report().route, RidgeRoute::dual);
    EXPECT_LE(model.report().window_refits, problem.rows() / window);
    EXPECT_LT(relative_error(learn(problem, options, Way::prequential).coef().values(),
                             model.coef().values()),
              1e-9);

    const OnlineRidge stored(model.state());
    EXPECT_EQ(stored.predict(problem.x), model.predict(problem.x));
    EXPECT_EQ(stored.predict_std(problem.x), model.predict_std(problem.x));
  }
}

FITLET_TEST_EACH_TARGET(CarefulSweep);

TEST_P(CarefulSweep, SharesAWeightAmongCollinearColumnsAtEveryWidth) {
  for (const std::size_t features : {3U, 13U, 70U, 470U}) {
    // With a = b = c the weight of a alone, under a third of the penalty, is split three ways.
    Problem problem = scaled(linear_problem(features + 60, features, 1, 6), 1e12);
    const std::size_t twins[] = {0, features / 2, features - 1};
    std::vector<std::size_t> distinct;
    for (std::size_t j = 0; j + 1 < features; ++j) {
      if (j != twins[1]) distinct.push_back(j);
    }
    for (std::size_t row = 0; row < problem.rows(); ++row)
      problem.x(row, twins[1]) = problem.x(row, twins[2]) = problem.x(row, 0);
    const double whole = ridge_by_qr(problem.with_columns(distinct), {}).coef(0, 0);
    for (const Way way : {Way::one_row, Way::fit}) {
      const OnlineRidge model = learn(problem, {}, way);
      EXPECT_GT(model.report().careful_rows, 0U);
      for (const std::size_t j : twins)
        EXPECT_NEAR(model.coef()(0, j) / whole, 1.0 / 3.0, 1e-8) << features << " features";
    }
  }
}

}  // namespace
}  // namespace fitlet::testing
