// What a stored state may tell of the training rows.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "fitlet/ridge_classifier.hpp"
#include "ridge/oracle.hpp"

namespace fitlet::testing {
namespace {

TEST(WideState, IsTheSameForAllRowsOfOneCovariance) {
  // More rows than one block of reflections, and columns that give no pivot.
  Problem problem = linear_problem(100, 150, 2, 1);
  for (std::size_t row = 0; row < problem.rows(); ++row) {
    problem.x(row, 0) = 0.0;
    problem.x(row, 5) = problem.x(row, 3);
  }
  // A reflection in a vector whose entries sum to 0 changes neither the means nor the covariance.
  Problem mixed = problem;
  for (Matrix* const matrix : {&mixed.x, &mixed.y}) {
    for (std::size_t j = 0; j < matrix->columns(); ++j) {
      const auto sign = [](std::size_t row) { return row % 2 == 0 ? 1.0 : -1.0; };
      double along = 0.0;
      for (std::size_t row = 0; row < 100; ++row) along += sign(row) * (*matrix)(row, j) / 50.0;
      for (std::size_t row = 0; row < 100; ++row) (*matrix)(row, j) -= sign(row) * along;
    }
  }
  const OnlineRidge model = learn(problem, {}, Way::fit);
  const RidgeState state = model.state();
  EXPECT_FALSE(model.holds_training_rows());
  EXPECT_EQ(state.kept_rows.rows(), 0U);
  EXPECT_EQ(state.factor.rows(), 99U);
  EXPECT_LT(
      relative_error(learn(mixed, {}, Way::fit).state().factor.values(), state.factor.values()),
      1e-10);
  EXPECT_EQ(OnlineRidge(state).state().factor, state.factor);
}

TEST(WideState, GoesOnWithItsNoiseAndANewOutput) {
  Problem problem = weighted(linear_problem(300, 130, 2, 2));
  std::ranges::copy(problem.x.row(1), problem.x.row(2).begin());
  for (std::size_t row = 0; row < 80; ++row) problem.y(row, 0) = 0.0;
  const Problem start = problem.slice(0, 80);
  const Problem rest = problem.slice(80, 220);
  OnlineRidge first(130, 1);
  first.fit(start.x, MatrixView(&start.y.values()[1], 80, 1, 2, 1), start.weights);
  OnlineRidge model(first.state());
  model.insert_output(0);
  model.partial_fit(rest.x, rest.y, rest.weights);
  EXPECT_LT(relative_error(model, ridge_by_qr(problem, {})), 1e-10);
  EXPECT_LT(relative_error(model.noise_std(), learn(problem, {}, Way::fit).noise_std()), 1e-9);
}

TEST(Window, HoldsTrainingRows) {
  EXPECT_TRUE(learn(linear_problem(9, 2, 1, 3), {.window = 5}, Way::fit).holds_training_rows());
}

TEST(Unlearn, LeavesPeaksThatArePowersOfTwoAndNothingInAnEmptiedFeature) {
  constexpr std::size_t rare = 2;
  Problem problem = linear_problem(200, 5, 1, 4);
  for (std::size_t row = 0; row < problem.rows(); ++row)
    problem.x(row, rare) = row == 0 ? 1.0 : 0.0;
  const Problem gone = problem.slice(0, 1);
  for (const Way way : every_way) {
    OnlineRidge model = learn(problem, {}, way);
    model.unlearn(gone.x, gone.y);
    const RidgeState state = model.state();
    for (const double peak : state.peaks)
      EXPECT_TRUE(peak == 0.0 || peak == std::exp2(std::round(std::log2(peak)))) << peak;
    for (const double value :
         {state.coef(0, rare), state.means(0, rare), state.means(1, rare), state.peaks[rare],
          state.diagonal[rare] - 1.0, state.information[rare] - 1.0, state.upper[1], state.upper[2],
          state.upper[3 + rare], state.upper[6 + rare]}) {
      EXPECT_EQ(value, 0.0);
    }

    const std::size_t others[] = {0, 1, 3, 4};
    const Problem rest = problem.slice(1, 199).with_columns(others);
    const OnlineRidge narrow = model.without_features({&rare, 1});
    EXPECT_LT(relative_error(narrow, ridge_by_qr(rest, {})), 1e-11);
    EXPECT_LT(relative_error(narrow.noise_std(), learn(rest, {}, Way::fit).noise_std()), 1e-10);
  }
}

TEST(Unlearn, LeavesNothingInAnEmptiedLabel) {
  Problem problem = linear_problem(50, 3, 2, 5);
  for (std::size_t row = 0; row < problem.rows(); ++row) {
    problem.y(row, 0) = problem.x(row, 0) > 0.0 ? 1.0 : 0.0;
    problem.y(row, 1) = row == 0 ? 1.0 : 0.0;
  }
  const Problem gone = problem.slice(0, 1);
  OnlineRidgeMultiLabel model(3, 2);
  model.fit(problem.x, problem.y);
  model.unlearn(gone.x, gone.y);
  const Matrix coef = model.scores().coef();
  for (const double weight : coef.row(1)) EXPECT_EQ(weight, 0.0);
  EXPECT_NEAR(model.scores().intercept()[1], -1.0, 1e-15);
}

}  // namespace
}  // namespace fitlet::testing
