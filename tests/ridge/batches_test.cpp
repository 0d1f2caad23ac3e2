// Predicting many rows, many outputs, and runs of small blocks.

#include <gtest/gtest.h>

#include <cmath>
#include <thread>
#include <vector>

#include "fitlet/error.hpp"
#include "ridge/oracle.hpp"
#include "support/data.hpp"
#include "support/each_target.hpp"

namespace fitlet::testing {
namespace {

Matrix plain_predictions(const OnlineRidge& model, const MatrixView& x) {
  const Matrix coef = model.coef();
  const std::vector<double> intercept = model.intercept();
  Matrix y(x.rows(), coef.rows());
  for (std::size_t row = 0; row < x.rows(); ++row) {
    for (std::size_t o = 0; o < coef.rows(); ++o) {
      y(row, o) = intercept[o];
      for (std::size_t j = 0; j < x.columns(); ++j) y(row, o) += coef(o, j) * x(row, j);
    }
  }
  return y;
}

/// The array holds exactly the values, so that a read past its end is caught by the sanitizer.
template <class T>
void expect_predictions(const OnlineRidge& model, std::size_t rows) {
  const auto n = static_cast<std::ptrdiff_t>(model.features());
  const Matrix drawn = gaussian_matrix(rows, model.features(), 9);
  std::vector<T> values(drawn.values().begin(), drawn.values().end());
  const T* const last_row = values.data() + values.size() - n;
  for (const MatrixView& x :
       {MatrixView(values.data(), rows, n), MatrixView(last_row, rows, n, -n, 1),
        MatrixView(values.data(), rows, n, 1, static_cast<std::ptrdiff_t>(rows)),
        MatrixView(last_row, rows, n, 0, 1)}) {
    ASSERT_LT(relative_error(model.predict(x).values(), plain_predictions(model, x).values()),
              1e-12)
        << rows << " x " << n << " x " << model.outputs() << ", row stride " << x.row_stride();
    const T kept = values.back();
    for (const double invalid : {double{NAN}, -HUGE_VAL, sizeof(T) == 8 ? 2e100 : HUGE_VAL}) {
      values.back() = static_cast<T>(invalid);
      ASSERT_THROW((void)model.predict(x), InvalidInput);
    }
    values.back() = kept;
  }
}

FITLET_TEST_EACH_TARGET(RidgeBatches);

TEST_P(RidgeBatches, PredictInEveryTypeOrderAndShape) {
  for (const std::size_t features : {1U, 3U, 8U, 21U}) {
    for (const std::size_t outputs : {1U, 2U, 5U, 37U}) {
      const OnlineRidge model = learn(linear_problem(30, features, outputs, 1), {}, Way::fit);
      for (const std::size_t rows : {1U, 9U, 67U}) {
        expect_predictions<double>(model, rows);
        expect_predictions<float>(model, rows);
      }
    }
  }
  expect_predictions<double>(learn(linear_problem(30, 5, 1, 1), {}, Way::fit), 4101);
}

TEST_P(RidgeBatches, PredictSparseRowsOfEveryLength) {
  constexpr std::size_t features = 90;
  Matrix dense = gaussian_matrix(2 * features, features, 2);
  for (std::size_t row = 0; row < dense.rows(); ++row) {
    for (std::size_t j = row * 37 % (features + 1); j < features; ++j) dense(row, j) = 0.0;
  }
  const SparseMatrix x = thin_out(dense, 1);
  for (const std::size_t outputs : {1U, 2U, 11U}) {
    const OnlineRidge model = learn(linear_problem(20, features, outputs, 3), {}, Way::fit);
    EXPECT_LT(relative_error(model.predict(x).values(), plain_predictions(model, dense).values()),
              1e-12);
  }
}

TEST_P(RidgeBatches, FitManyOutputsWithTheirNoise) {
  for (const std::size_t features : {5U, 130U}) {
    const Problem problem = weighted(linear_problem(90, features, 61, 4));
    const OnlineRidge model = learn(problem, {}, Way::fit);
    EXPECT_LT(relative_error(model, ridge_by_qr(problem, {})), 1e-10);
    const OnlineRidge in_turn = learn(problem, {}, Way::one_row);
    EXPECT_LT(relative_error(model.noise_std(), in_turn.noise_std()), 1e-7);
  }
}

TEST(RunOfBlocks, IsLearnedBeforeAnythingLooksAndSkipsARefusedBlock) {
  // More rows than are ever gathered at once.
  const Problem problem = weighted(linear_problem(21'000, 4, 2, 5));
  OnlineRidge model(4, 2);
  for (std::size_t first = 0; first < problem.rows(); first += 700) {
    Problem block = problem.slice(first, 700);
    model.partial_fit(block.x, block.y, block.weights);
    block.x(699, 3) = NAN;
    EXPECT_THROW(model.partial_fit(block.x, block.y), InvalidInput);
  }
  Matrix seen_beside;
  std::thread beside([&] { seen_beside = model.coef(); });
  EXPECT_EQ(model.rows_seen(), problem.rows());
  beside.join();
  EXPECT_EQ(seen_beside, model.coef());
  EXPECT_LT(relative_error(model, ridge_by_qr(problem, {})), 1e-11);
}

}  // namespace
}  // namespace fitlet::testing
