#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "fitlet/error.hpp"
#include "fitlet/ridge.hpp"
#include "fitlet/time_text.hpp"
#include "ridge/oracle.hpp"
#include "support/each_target.hpp"

namespace fitlet::testing {
namespace {

FITLET_TEST_EACH_TARGET(RidgePaths);

/// These problems have condition numbers below 1e4.
constexpr double path_tolerance = 1e-11;

/// Checks the path after `row`, and its next prediction, against a batch solve on `held` rows.
void expect_batch_solution(const RidgePath& path, const Problem& all, const RidgeOptions& options,
                           std::size_t row, std::size_t held) {
  const Solution expected = ridge_by_qr(all.slice(row + 1 - held, held), options);
  std::vector<double> next = expected.intercept;
  for (std::size_t output = 0; output < next.size(); ++output) {
    for (std::size_t j = 0; j < all.x.columns(); ++j)
      next[output] += expected.coef(output, j) * all.x(row + 1, j);
    EXPECT_NEAR(path.intercept(row, output), expected.intercept[output], 100 * path_tolerance);
    EXPECT_NEAR(path.predicted(row + 1, output), next[output], 100 * path_tolerance);
  }
  EXPECT_LT(relative_error(path.coef.row(row), expected.coef.values()), path_tolerance)
      << all.x.columns() << " features, row " << row;
}

TEST_P(RidgePaths, AWindowIsTheBatchSolutionAtEveryWidth) {
  // At the last widths, this window's older part is summed in several runs.
  constexpr std::size_t window = 70;
  for (const std::size_t features : {1, 2, 3, 4, 6, 7, 15, 32}) {
    const std::size_t outputs = features % 4 == 2 ? 3 : 1;
    const RidgeOptions options{.fit_intercept = features != 4, .window = window};
    const Problem all = weighted(linear_problem(163, features, outputs, 1));
    OnlineRidge model(features, outputs, options);
    const RidgePath path = model.path(all.x, all.y, all.weights);
    for (std::size_t row = 5; row + 1 < all.rows(); row += features > 7 ? 13 : 3)
      expect_batch_solution(path, all, options, row, std::min(window, row + 1));
    EXPECT_LT(relative_error(model.coef().values(), path.coef.row(all.rows() - 1)), path_tolerance);
    EXPECT_EQ(model.rows_seen(), all.rows());
    // Had the model's own updates found the path, they would have made way for a refit here.
    EXPECT_EQ(model.report().window_refits, 1U);
  }
}

TEST_P(RidgePaths, EqualColumnsShareTheirWeight) {
  Problem all = linear_problem(60, 9, 2, 3);
  for (std::size_t row = 0; row < all.rows(); ++row) all.x(row, 8) = all.x(row, 0);
  // In plain doubles, so small an alpha would leave the two weights some 1e-8 apart.
  const RidgePath path = OnlineRidge(9, 2, {.alpha = 1e-6, .window = 30}).path(all.x, all.y);
  for (std::size_t row = 0; row < all.rows(); ++row)
    EXPECT_NEAR(path.coef(row, 9), path.coef(row, 17), path_tolerance) << row;
}

TEST_P(RidgePaths, ATimeWindowHoldsTheRowsOfItsSpan) {
  const RidgeOptions options{.time_window = {.span = 20}};
  const Problem all = linear_problem(120, 3, 1, 2);
  // Pairs of equal times, and a pause that empties the window.
  std::vector<Time> times(all.rows());
  for (std::size_t row = 0; row < times.size(); ++row)
    times[row].high = std::floor(static_cast<double>(row) / 2) + (row >= 80 ? 100 : 0);
  OnlineRidge model(3, 1, options);
  const RidgePath path = model.path(all.x, all.y, {}, times);
  for (std::size_t row = 1; row + 1 < all.rows(); ++row) {
    const auto held = static_cast<std::size_t>(std::ranges::count_if(
        std::span(times).first(row + 1), [&](Time time) { return times[row] - time < 20; }));
    if (held > 1) expect_batch_solution(path, all, options, row, held);
  }

  const Matrix before = model.coef();
  EXPECT_THROW(model.learn_one(all.x.row(0), all.y.row(0)), InvalidInput);
  EXPECT_THROW(model.partial_fit_at(times, all.x, all.y), TimeOutOfOrder);
  EXPECT_EQ(OnlineRidge(model.state()).coef(), before);
}

TEST(Dates, EverySpellingOfAMomentIsTheSame) {
  constexpr double midnight = 1'614'816'000;  // date -u -d 2021-03-04 +%s
  for (const char* const text :
       {"2021-03-04", "2021/3/4", "20210304", "4.3.2021", "04.03.21", "4 Mar 2021", "04-MAR-21",
        "March 4th, 2021", "2021-03-03 24:00"}) {
    EXPECT_EQ(parse_date(text).high, midnight) << text;
  }
  for (const char* const text :
       {"2021-03-04 21:30", "2021-03-04T21:30:00Z", "2021-03-04T23:00:00+01:30", "20210304T213000",
        "2021-03-04 16:30:00-0500", "Mar 4, 2021 9:30 PM", "Thu, 04 Mar 2021 21:30:00 GMT",
        "Thu Mar  4 21:30:00 2021", "04MAR2021:21:30:00", "04/Mar/2021:22:30:00 +0100"}) {
    EXPECT_EQ(parse_date(text).high, midnight + 21.5 * 3600) << text;
  }
  EXPECT_EQ(parse_date("04/03/2021", DateOrder::dmy).high, midnight);
  EXPECT_EQ(parse_date("3/4/21 12:00 AM", DateOrder::mdy).high, midnight);
  EXPECT_EQ(parse_date("21-03-04", DateOrder::ymd).high, midnight);
  EXPECT_EQ(parse_date("2021-03").high, midnight - 3 * 86'400);
  EXPECT_EQ(parse_date("1659-01-01").high, -9'814'176'000);
  EXPECT_EQ(parse_date("0:01:02,5") - Time(), 62.5);
  EXPECT_EQ(parse_date("2021-03-04 00:00:00.000000001") - Time{midnight}, 1e-9);
}

TEST(Dates, WhatIsDoubtfulIsRefused) {
  for (const char* const text : {"04/03/2021", "2021-02-30", "2021-03-04 25:00", "4 Mar", "2021",
                                 "1614816000", "2021-03-04 09:30 EST", "9:75", "soon", "-"}) {
    EXPECT_THROW((void)parse_date(text), InvalidInput) << text;
  }
  for (const char* const text : {"1M", "3mo", "1y", "0", "-1d", "d", "1h30", ""})
    EXPECT_THROW((void)parse_time_window(text), InvalidOption) << text;
  EXPECT_EQ(parse_time_window("1h 30min"), (TimeWindow{5400, true}));
  EXPECT_EQ(parse_time_window("2.5"), (TimeWindow{2.5, false}));
}

}  // namespace
}  // namespace fitlet::testing
