// Uncertainty, and choosing alpha and features.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>

#include "fitlet/error.hpp"
#include "fitlet/ridge_search.hpp"
#include "ridge/oracle.hpp"
#include "support/data.hpp"
#include "support/each_target.hpp"

namespace fitlet::testing {
namespace {

/// Refits once for every row.
double left_out_by_refitting(Problem problem, const RidgeOptions& options) {
  problem.weights.resize(problem.rows(), 1.0);
  double sum = 0.0;
  for (std::size_t row = 0; row < problem.rows(); ++row) {
    const double weight = std::exchange(problem.weights[row], 0.0);
    const Solution rest = ridge_by_qr(problem, options);
    problem.weights[row] = weight;
    for (std::size_t o = 0; o < problem.y.columns(); ++o) {
      double error = problem.y(row, o) - rest.intercept[o];
      for (std::size_t j = 0; j < problem.x.columns(); ++j)
        error -= rest.coef(o, j) * problem.x(row, j);
      sum += weight * error * error;
    }
  }
  return sum / static_cast<double>(problem.y.values().size());
}

/// Tries every remaining feature at every step.
std::vector<std::size_t> select_by_brute_force(const Problem& problem, std::size_t count,
                                               const std::function<double(const Problem&)>& cost) {
  std::vector<std::size_t> picked;
  while (picked.size() < count) {
    std::vector<double> costs(problem.x.columns(), HUGE_VAL);
    for (std::size_t j = 0; j < costs.size(); ++j) {
      if (std::ranges::count(picked, j) != 0) continue;
      picked.push_back(j);
      costs[j] = cost(problem.with_columns(picked));
      picked.pop_back();
    }
    picked.push_back(static_cast<std::size_t>(std::ranges::min_element(costs) - costs.begin()));
  }
  return picked;
}

FITLET_TEST_EACH_TARGET(RidgeSearch);

TEST_P(RidgeSearch, AlphaErrorsAreThoseOfRefitting) {
  const std::vector<double> alphas = {10.0, 1e-4, 0.3, 1e7};
  for (const auto& [rows, features] : {std::pair{40U, 1U}, {101U, 9U}, {70U, 53U}, {20U, 45U}}) {
    for (const bool fit_intercept : {true, false}) {
      Problem problem = weighted(linear_problem(rows, features, 2, 1));
      // A scale that eigenvectors of X'X could not resolve.
      for (std::size_t row = 0; features == 9 && row < rows; ++row) problem.x(row, 3) *= 1e8;
      const AlphaSearch search = choose_alpha(problem.x, problem.y, alphas,
                                              {.fit_intercept = fit_intercept}, problem.weights);
      std::vector<double> expected(alphas.size());
      for (std::size_t a = 0; a < alphas.size(); ++a) {
        expected[a] =
            left_out_by_refitting(problem, {.alpha = alphas[a], .fit_intercept = fit_intercept});
        EXPECT_NEAR(search.errors[a] / expected[a], 1.0, 1e-8)
            << features << " features, alpha " << alphas[a];
      }
      const double best =
          alphas[static_cast<std::size_t>(std::ranges::min_element(expected) - expected.begin())];
      EXPECT_EQ(search.model.options().alpha, best);
      EXPECT_LT(relative_error(search.model, ridge_by_qr(problem, search.model.options())), 1e-9);
    }
  }
}

TEST_P(RidgeSearch, FeaturesAreThoseThatBruteForcePicks) {
  const Problem problem = linear_problem(37, 12, 2, 2);
  for (const RidgeOptions& options :
       {RidgeOptions{.alpha = 3.0}, {.alpha = 1e-8, .fit_intercept = false}}) {
    const auto cost = [&](const Problem& narrow) { return left_out_by_refitting(narrow, options); };
    const FeatureSearch search = choose_features(problem.x, problem.y, 6, options);
    EXPECT_EQ(search.features, select_by_brute_force(problem, 6, cost));
    EXPECT_NEAR(search.errors.back() / cost(problem.with_columns(search.features)), 1.0, 1e-10);
  }
}

TEST(ChooseAlpha, IsExactForARowThatDecidesItsOwnPrediction) {
  Problem problem = linear_problem(60, 5, 1, 7);
  for (std::size_t row = 0; row < problem.rows(); ++row) problem.x(row, 4) = row == 3 ? 1e8 : 0.0;
  const std::vector<double> alphas = {0.03, 1000.0};
  const AlphaSearch search = choose_alpha(problem.x, problem.y, alphas);
  for (std::size_t a = 0; a < alphas.size(); ++a) {
    EXPECT_NEAR(search.errors[a] / left_out_by_refitting(problem, {.alpha = alphas[a]}), 1.0, 1e-8);
  }
}

TEST(ChooseAlpha, EndsInAModelThatGoesOnLearning) {
  const Problem problem = linear_problem(500, 20, 1, 3);
  const Problem start = problem.slice(0, 400);
  const Problem rest = problem.slice(400, 100);
  OnlineRidge model = choose_alpha(start.x, start.y, default_alphas()).model;
  model.partial_fit(rest.x, rest.y);
  EXPECT_LT(relative_error(model, ridge_by_qr(problem, model.options())), 1e-10);
  EXPECT_THROW((void)choose_alpha(start.x, start.y, default_alphas(), {.window = 9}), InvalidInput);
}

TEST(ChooseAlpha, ExtendsOnlyTheDefaultGridUntilTheErrorStopsFalling) {
  Problem problem = linear_problem(40, 12, 1, 8);
  for (std::size_t row = 0; row < problem.rows(); ++row) problem.y(row, 0) += 5.0 * std::sin(row);
  const AlphaSearch unscaled = choose_alpha(problem.x, problem.y);
  EXPECT_EQ(unscaled.alphas, default_alphas());
  // Features k times as large need k^2 times the alpha, and then give the same error.
  for (const double scale : {1e-7, 1e-3, 1e3, 1e6}) {
    Problem scaled = problem;
    for (double& value : scaled.x.values()) value *= scale;
    const AlphaSearch search = choose_alpha(scaled.x, scaled.y);
    EXPECT_NEAR(std::ranges::min(search.errors) / std::ranges::min(unscaled.errors), 1.0, 2e-3)
        << scale;
    EXPECT_TRUE(std::ranges::is_sorted(search.alphas));
    EXPECT_LT(relative_error(search.model, ridge_by_qr(scaled, search.model.options())), 1e-9);
    EXPECT_EQ(choose_alpha(scaled.x, scaled.y, default_alphas()).alphas, default_alphas());
  }
}

TEST(ChooseAlpha, StopsBeforeRoundingDecidesTheWeights) {
  // Without noise the error falls for ever. The third column is a sum that has been rounded.
  Problem problem = linear_problem(200, 3, 1, 9);
  for (std::size_t row = 0; row < problem.rows(); ++row)
    problem.y(row, 0) = problem.x(row, 2) = problem.x(row, 0) + problem.x(row, 1);
  const AlphaSearch search = choose_alpha(problem.x, problem.y);
  EXPECT_LT(search.model.options().alpha, 1e-8);
  EXPECT_GT(search.model.options().alpha, 1e-11);
  EXPECT_LT(relative_error(search.model.coef().values(), std::vector{1 / 3.0, 1 / 3.0, 2 / 3.0}),
            1e-8);
}

TEST(Select, PicksFromTheStateWhatBruteForcePicksFromTheRows) {
  const Problem problem = weighted(linear_problem(200, 21, 3, 4));
  const RidgeOptions options{.alpha = 5.0};
  const Problem start = problem.slice(0, 150);
  RidgeSelection selection = learn(start, options, Way::one_row).select(7);
  EXPECT_EQ(selection.features, select_by_brute_force(start, 7, [&](const Problem& narrow) {
              return ridge_by_qr(narrow, options).objective;
            }));

  const Problem narrow = problem.with_columns(selection.features);
  const Problem rest = narrow.slice(150, 50);
  selection.model.partial_fit(rest.x, rest.y, rest.weights);
  EXPECT_LT(relative_error(selection.model, ridge_by_qr(narrow, options)), 1e-11);
  EXPECT_LT(
      relative_error(selection.model.noise_std(), learn(narrow, options, Way::fit).noise_std()),
      1e-10);
}

TEST(Select, HonoursForgetting) {
  const Problem problem = linear_problem(300, 9, 1, 5);
  const RidgeOptions options{.forgetting = 0.97};
  const RidgeSelection selection = learn(problem, options, Way::chunks).select(4);
  EXPECT_LT(relative_error(selection.model, ridge_by_qr(problem.with_columns(selection.features),
                                                        options, selection.model.penalty())),
            1e-11);
}

TEST(Select, KeepsTheForgettingAndTheOrderOfGivenFeatures) {
  const Problem problem = linear_problem(300, 9, 2, 5);
  const RidgeOptions options{.forgetting = 0.97};
  const std::vector<std::size_t> kept = {7, 0, 4};
  const OnlineRidge whole = learn(problem.slice(0, 250), options, Way::chunks);
  OnlineRidge small = whole.narrowed(kept);
  const Problem rest = problem.with_columns(kept).slice(250, 50);
  small.partial_fit(rest.x, rest.y);
  EXPECT_LT(
      relative_error(small, ridge_by_qr(problem.with_columns(kept), options, small.penalty())),
      1e-11);
  EXPECT_THROW((void)whole.narrowed(std::vector<std::size_t>{1, 1}), InvalidInput);
  EXPECT_THROW((void)whole.narrowed(std::vector<std::size_t>{9}), InvalidInput);
}

TEST(Huber, EveryWayInGivesOneModelThatIsNearTheCleanOne) {
  const Problem clean = linear_problem(1000, 6, 2, 3);
  Problem spoiled = clean;
  for (std::size_t row = 0; row < spoiled.rows(); row += 100) spoiled.y(row, row / 100 % 2) = 1e30;
  const OnlineRidge first = learn(spoiled, {.huber = 2}, Way::fit);
  // The lighter rows move an intercept by a part of its standard error, which is a tenth of it.
  EXPECT_LT(relative_error(first, ridge_by_qr(clean, {})), 0.05);
  for (const Way way : every_way) {
    EXPECT_LT(
        relative_error(learn(spoiled, {.huber = 2}, way).coef().values(), first.coef().values()),
        1e-12);
  }
  EXPECT_THROW(OnlineRidgeClassifier(6, {.huber = 2}), InvalidInput);
}

TEST(PredictStd, IntervalsCoverAsTheyClaim) {
  constexpr unsigned trials = 150;
  constexpr std::size_t learned = 200;
  constexpr std::size_t tested = 40;
  for (const RidgeOptions& options : {RidgeOptions{.alpha = 0.01},
                                      {.alpha = 0.01, .forgetting = 0.975},
                                      {.alpha = 0.01, .window = 80}}) {
    std::size_t covered = 0;
    for (unsigned seed = 0; seed < trials; ++seed) {
      // Enough features that the weights' uncertainty is a good part of the whole.
      const Problem problem = linear_problem(learned + tested, 20, 1, seed);
      const OnlineRidge model = learn(problem.slice(0, learned), options, Way::fit);
      const Problem test = problem.slice(learned, tested);
      const Matrix mean = model.predict(test.x);
      const Matrix deviation = model.predict_std(test.x);
      for (std::size_t row = 0; row < tested; ++row) {
        covered += std::fabs(test.y(row, 0) - mean(row, 0)) < 1.645 * deviation(row, 0) ? 1 : 0;
      }
    }
    // The sampling error is about 0.005.
    EXPECT_NEAR(static_cast<double>(covered) / (trials * tested), 0.90, 0.02);
  }
}

TEST(PredictStd, AFewRowsThatFitExactlyGiveNoCertainty) {
  for (const double target : {0.0, 3.0}) {
    Problem equal = linear_problem(500, 1, 1, 10);
    std::ranges::fill(equal.y.values(), target);
    const double unit = target == 0.0 ? 1.0 : target;
    for (const Way way : every_way) {
      EXPECT_NEAR(learn(equal.slice(0, 5), {}, way).noise_std()[0], unit / std::sqrt(7.0), 1e-12);
      EXPECT_NEAR(learn(equal, {}, way).noise_std()[0], unit / std::sqrt(502.0), 1e-12);
    }
  }
  Problem line = linear_problem(200, 1, 1, 11);
  line.y = line.x;
  EXPECT_GT(learn(line.slice(0, 5), {.alpha = 1e-12}, Way::fit).noise_std()[0], 0.05);
  EXPECT_LT(learn(line, {.alpha = 1e-12}, Way::fit).noise_std()[0], 1e-7);
}

TEST(PredictStd, IsInfiniteUntilTheNoiseCanBeEstimated) {
  const Problem problem = linear_problem(3, 4, 1, 6);
  EXPECT_EQ(learn(problem, {.alpha = 1e-6}, Way::one_row).predict_std(problem.x)(0, 0), HUGE_VAL);
}

}  // namespace
}  // namespace fitlet::testing
