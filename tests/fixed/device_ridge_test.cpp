#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <string>

#include "fitlet/embedded/online_ridge.hpp"
#include "ridge/oracle.hpp"

namespace fitlet::testing {
namespace {

using embedded::Status;

template <class Real, std::size_t N>
std::array<Real, N> row_of(const Matrix& rows, std::size_t row) {
  std::array<Real, N> values{};
  for (std::size_t j = 0; j < N; ++j) values[j] = static_cast<Real>(rows(row, j));
  return values;
}

template <class Real, std::size_t N, std::size_t L>
void expect_batch_solution(const RidgeOptions& options, double tolerance) {
  const Problem problem = weighted(linear_problem(400, N, L, 3));
  embedded::OnlineRidge<Real, N, L> device;
  ASSERT_EQ(device.start({static_cast<Real>(options.alpha), options.fit_intercept,
                          static_cast<Real>(options.forgetting)}),
            Status::ok);
  for (std::size_t row = 0; row < problem.rows(); ++row) {
    ASSERT_EQ(device.learn_one(row_of<Real, N>(problem.x, row), row_of<Real, L>(problem.y, row),
                               static_cast<Real>(problem.weights[row])),
              Status::ok);
  }
  // The host only says where the penalties stand under forgetting.
  const Solution expected =
      ridge_by_qr(problem, options, learn(problem, options, Way::one_row).penalty());
  const std::vector<double> coef(device.coef().begin(), device.coef().end());
  EXPECT_LT(relative_error(coef, expected.coef.values()), tolerance);
  std::array<Real, L> at_zero{};
  device.predict_one(std::array<Real, N>{}, at_zero);
  for (std::size_t o = 0; o < L; ++o) {
    EXPECT_NEAR(device.intercept(o), expected.intercept[o], 30 * tolerance);
    EXPECT_NEAR(at_zero[o], expected.intercept[o], 30 * tolerance);
  }
}

TEST(DeviceRidge, MatchesTheBatchSolution) {
  for (const bool fit_intercept : {true, false}) {
    for (const double forgetting : {1.0, 0.96875}) {
      const RidgeOptions options{
          .alpha = 0.5, .fit_intercept = fit_intercept, .forgetting = forgetting};
      // A few hundred roundings, at condition numbers below 1e3.
      expect_batch_solution<double, 1, 1>(options, 1e-11);
      expect_batch_solution<double, 11, 2>(options, 1e-11);
      expect_batch_solution<float, 8, 1>(options, 1e-4);
    }
  }
}

TEST(DeviceRidge, StaysAccurateInFloatOnDuplicatedAndDeadInputs) {
  embedded::OnlineRidge<float, 3> device;
  ASSERT_EQ(device.start({.alpha = 1e-3F, .forgetting = 0.99F}), Status::ok);
  for (int row = 0; row < 30000; ++row) {
    const float x = std::sin(static_cast<float>(row));
    ASSERT_EQ(device.learn_one(std::array{x, x, 7.0F}, std::array{2 * x + 1}), Status::ok);
  }
  std::array<float, 1> y{};
  device.predict_one(std::array{0.5F, 0.5F, 7.0F}, y);
  EXPECT_NEAR(y[0], 2.0, 1e-3);
  // The twins share the slope in the ratio of their penalties, which differ by 4 at most.
  EXPECT_NEAR(device.coef()[0], 1.0, 0.6);
}

TEST(DeviceRidge, RefusesBadInputAndStaysAsItWas) {
  embedded::OnlineRidge<float, 3> device;
  const std::array x{1.0F, 2.0F, 3.0F};
  const std::array y{1.0F};
  EXPECT_EQ(device.learn_one(x, y), Status::bad_option);
  EXPECT_EQ(device.start({.alpha = 0}), Status::bad_option);
  EXPECT_EQ(device.start({.forgetting = 1.5}), Status::bad_option);
  ASSERT_EQ(device.start(), Status::ok);
  ASSERT_EQ(device.learn_one(x, y), Status::ok);
  const auto bytes = [&] { return std::string(reinterpret_cast<char*>(&device), sizeof device); };
  const std::string before = bytes();
  EXPECT_EQ(device.learn_one(std::array{1.0F, NAN, 0.0F}, y), Status::bad_input);
  EXPECT_EQ(device.learn_one(x, std::array{1e30F}), Status::bad_input);
  EXPECT_EQ(device.learn_one(x, y, -1), Status::bad_input);
  EXPECT_EQ(bytes(), before);
}

}  // namespace
}  // namespace fitlet::testing
