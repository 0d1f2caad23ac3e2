// Forgetting, windows, unlearning and merging.

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "fitlet/error.hpp"
#include "ridge/oracle.hpp"

namespace fitlet::testing {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

TEST(Forgetting, PenaltyStaysWithinAFactorTwoOfAlpha) {
  const Problem problem = linear_problem(1500, 11, 1, 1);
  for (const double forgetting : {1e-6, 0.3, 0.6, 0.9, 0.995}) {
    OnlineRidge model(11, 1, {.alpha = 3.0, .forgetting = forgetting});
    for (std::size_t row = 0; row < problem.rows(); ++row) {
      model.learn_one(problem.x.row(row), problem.y.row(row));
      const auto [least, most] = std::ranges::minmax(model.penalty());
      ASSERT_TRUE(least >= 1.5 && most <= 6.0) << forgetting << ", row " << row;
    }
  }
}

TEST(Forgetting, GivesTheSameModelHoweverTheRowsAreChunked) {
  for (const std::size_t features : {6U, 120U}) {
    const Problem problem = weighted(linear_problem(900, features, 2, 2));
    const RidgeOptions options{.forgetting = 0.995};
    const std::vector<double> penalty = learn(problem, options, Way::one_row).penalty();
    const Solution expected = ridge_by_qr(problem, options, penalty);
    for (const Way way : every_way) {
      const OnlineRidge model = learn(problem, options, way);
      EXPECT_LT(relative_error(model.penalty(), penalty), 1e-12);
      EXPECT_LT(relative_error(model, expected), 1e-10);
    }
  }
}

TEST(Forgetting, OutlastsAMillionDegenerateRowsAndAdaptsAgain) {
  constexpr std::size_t lap = 4000;  // 0.99^4000 is 3e-18, so one lap is all that the oracle needs.
  const RidgeOptions options{.forgetting = 0.99};
  const Problem signal = linear_problem(lap, 5, 1, 3);
  const std::function<void(std::span<double>)> faults[] = {
      [](std::span<double> x) { x[1] = x[0]; },
      [](std::span<double> x) { std::ranges::fill(x, 7.25); },
      [](std::span<double> x) { std::ranges::fill(x, 0.0); },
      [](std::span<double> x) { x[2] = 0.0; }};
  for (const auto& fault : faults) {
    Problem broken = linear_problem(lap, 5, 1, 4);
    for (std::size_t row = 0; row < lap; ++row) fault(broken.x.row(row));
    OnlineRidge model = learn(signal, options, Way::one_row);
    for (std::size_t row = 0; row < 1'000'000; ++row)
      model.learn_one(broken.x.row(row % lap), broken.y.row(row % lap));
    const Solution expected = ridge_by_qr(broken, options, model.penalty());
    for (std::size_t j = 0; j < 5; ++j) EXPECT_NEAR(model.coef()(0, j), expected.coef(0, j), 1e-10);
    EXPECT_NEAR(model.intercept()[0], expected.intercept[0], 1e-10);

    model.prequential(signal.x, signal.y);
    EXPECT_LT(relative_error(model, ridge_by_qr(signal, options, model.penalty())), 1e-10);
  }
}

TEST(Window, IsAFreshFitAfterEveryRowThatFollowsASpike) {
  for (const std::size_t window : {1U, 4U, 60U}) {
    for (const bool fit_intercept : {true, false}) {
      Problem problem = weighted(linear_problem(500, 6, 2, 5));
      problem.x(100, 2) = 1e9;
      problem.y(200, 1) = -1e9;
      // A burst that fades, so that no one removal stands out.
      for (std::size_t k = 0; k < 30; ++k) problem.x(300 + k, 0) *= 1e9 * std::pow(0.5, k);
      const RidgeOptions options{.fit_intercept = fit_intercept, .window = window};
      OnlineRidge model(6, 2, options);
      for (std::size_t row = 0; row < problem.rows(); ++row) {
        model.learn_one(problem.x.row(row), problem.y.row(row), problem.weights[row]);
        const Problem inside =
            problem.slice(row + 1 - std::min(window, row + 1), std::min(window, row + 1));
        const auto spike = [](double value) { return std::fabs(value) > 1e3; };
        if (std::ranges::any_of(inside.x.values(), spike) ||
            std::ranges::any_of(inside.y.values(), spike))
          continue;
        ASSERT_LT(relative_error(model, ridge_by_qr(inside, options)), 1e-9)
            << "window " << window << ", row " << row;
      }
    }
  }
}

TEST(Window, GivesTheSameModelHoweverTheRowsAreChunked) {
  for (const std::size_t features : {5U, 240U}) {
    Problem problem = linear_problem(700, features, 1, 6);
    problem.x(380, 1) = 1e9;
    const RidgeOptions options{.window = 300};
    const Solution expected = ridge_by_qr(problem.slice(400, 300), options);
    for (const Way way : every_way)
      EXPECT_LT(relative_error(learn(problem, options, way), expected), 1e-9);

    OnlineRidge resumed(learn(problem.slice(0, 450), options, Way::one_row).state());
    for (std::size_t row = 450; row < 700; ++row)
      resumed.learn_one(problem.x.row(row), problem.y.row(row));
    EXPECT_EQ(resumed.coef(), learn(problem, options, Way::one_row).coef());
  }
}

TEST(Window, ForgetsADropoutInATargetWithALargeOffset) {
  Problem problem = linear_problem(200, 4, 1, 10);
  for (double& target : problem.y.values()) target += 1.7e9;
  problem.y(120, 0) = 0.0;
  EXPECT_LT(relative_error(learn(problem, {.window = 50}, Way::one_row).noise_std(),
                           learn(problem.slice(150, 50), {}, Way::fit).noise_std()),
            1e-6);
  const Problem dropout = problem.slice(120, 1);
  EXPECT_THROW(learn(problem, {}, Way::fit).unlearn(dropout.x, dropout.y), InvalidInput);
}

TEST(Forgetting, KeepsTheInterceptThroughALongRunOfZeroWeights) {
  Problem problem = linear_problem(1000, 4, 1, 11);
  problem.weights.assign(100, 1.0);
  problem.weights.resize(1000, 0.0);
  EXPECT_EQ(learn(problem, {.forgetting = 0.4}, Way::fit).intercept(),
            learn(problem, {.forgetting = 0.4}, Way::prequential).intercept());
}

TEST(Unlearn, GoesDownRowByRowToNone) {
  const Problem problem = linear_problem(30, 3, 1, 12);
  OnlineRidge model = learn(problem, {}, Way::one_row);
  for (std::size_t row = 0; row < 30; ++row) {
    EXPECT_LT(
        relative_error(model.intercept(), ridge_by_qr(problem.slice(row, 30 - row), {}).intercept),
        1e-11);
    const Problem oldest = problem.slice(row, 1);
    model.unlearn(oldest.x, oldest.y);
  }
  EXPECT_EQ(model.rows_seen(), 0U);
}

TEST(Unlearn, LeavesTheModelOfTheOtherRows) {
  for (const std::size_t features : {7U, 230U}) {
    const Problem problem = weighted(linear_problem(600, features, 2, 7));
    OnlineRidge model = learn(problem, {}, Way::fit);
    for (const Problem& part : {problem.slice(0, 2), problem.slice(2, 198)})
      model.unlearn(part.x, part.y, part.weights);
    const Problem rest = problem.slice(200, 400);
    EXPECT_LT(relative_error(model, ridge_by_qr(rest, {})), 1e-10);
    EXPECT_EQ(model.rows_seen(), 400U);
    model.unlearn(rest.x, rest.y, rest.weights);
    EXPECT_EQ(model.coef(), Matrix(2, features));
  }
}

TEST(Unlearn, RefusesWhatItCannotDoAccurately) {
  Problem problem = linear_problem(100, 4, 1, 8);
  problem.x(10, 1) = 1e9;
  problem.y(20, 0) = 1e9;
  OnlineRidge model = learn(problem, {}, Way::one_row);
  const Matrix before = model.coef();
  Problem stranger = problem.slice(30, 1);
  stranger.x(0, 3) = 50.0;
  for (const Problem& rows :
       {problem.slice(10, 1), problem.slice(20, 1), stranger, linear_problem(101, 4, 1, 8)}) {
    EXPECT_THAT([&] { model.unlearn(rows.x, rows.y); },
                ThrowsMessage<InvalidInput>(HasSubstr("cannot unlearn")));
    EXPECT_EQ(model.coef(), before);
  }
}

TEST(Merge, EqualsOneModelOnAllTheRowsAndGoesOnLearning) {
  for (const std::size_t features : {3U, 150U}) {
    for (const bool fit_intercept : {true, false}) {
      const Problem problem = weighted(linear_problem(700, features, 2, 9));
      const RidgeOptions options{.alpha = 2.0, .fit_intercept = fit_intercept};
      OnlineRidge model(features, 2, options);
      model.merge(learn(problem.slice(0, 2), options, Way::one_row));
      model.merge(learn(problem.slice(2, 98), options, Way::fit));
      model.merge(learn(problem.slice(100, 500), options, Way::chunks));
      const Problem rest = problem.slice(600, 100);
      model.partial_fit(rest.x, rest.y, rest.weights);
      EXPECT_LT(relative_error(model, ridge_by_qr(problem, options)), 1e-10);
      EXPECT_LT(relative_error(model.noise_std(), learn(problem, options, Way::fit).noise_std()),
                1e-9);
    }
  }
}

TEST(Merge, RefusesModelsThatDoNotAddUp) {
  OnlineRidge model(3, 1);
  const auto names = [](const char* text) { return ThrowsMessage<InvalidInput>(HasSubstr(text)); };
  EXPECT_THAT([&] { model.merge(OnlineRidge(4, 1)); }, names("features: 3 and 4"));
  EXPECT_THAT([&] { model.merge(OnlineRidge(3, 1, {.alpha = 2.0})); }, names("alpha"));
  EXPECT_THAT([&] { model.merge(OnlineRidge(3, 1, {.forgetting = 0.9})); }, names("forgetting"));
  EXPECT_THAT([&] { OnlineRidge(3, 1, {.window = 5}).merge(model); }, names("window"));
  EXPECT_THAT([&] { OnlineRidge(3, 1, {.window = 5}).unlearn(Matrix(1, 3), Matrix(1, 1)); },
              names("window"));
}

}  // namespace
}  // namespace fitlet::testing
