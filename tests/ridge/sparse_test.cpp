#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <optional>

#include "fitlet/error.hpp"
#include "learners/ridge/conjugate_gradients.hpp"
#include "ridge/oracle.hpp"
#include "support/each_target.hpp"

namespace fitlet::testing {
namespace {

TEST(Sparse, RowsGiveTheDenseModel) {
  for (const unsigned one_in : {2U, 15U}) {
    for (const std::size_t rows : {60U, 900U}) {
      Problem problem = weighted(linear_problem(rows, 140, 2, 1));
      const SparseMatrix sparse = thin_out(problem.x, one_in);
      const Solution expected = ridge_by_qr(problem, {});
      OnlineRidge model(140, 2);
      model.prequential(sparse, problem.y, problem.weights);
      EXPECT_LT(relative_error(model, expected), 1e-10);
      model.fit(sparse, problem.y, problem.weights);
      EXPECT_LT(relative_error(model, expected), 1e-10);
      EXPECT_LT(relative_error(model.predict(sparse).values(), model.predict(problem.x).values()),
                1e-13);

      // Every row twice is half the penalty.
      model.partial_fit(sparse, problem.y, problem.weights);
      EXPECT_LT(relative_error(model, ridge_by_qr(problem, {.alpha = 0.5})), 1e-10);
    }
  }
}

TEST(Sparse, MalformedRowsAreRefused) {
  OnlineRidge model(3, 1);
  const Matrix y(1, 1);
  EXPECT_THROW(model.fit(SparseMatrix{{0, 1}, {3}, {1.0}, 3}, y), InvalidInput);
  EXPECT_THROW(model.fit(SparseMatrix{{0, 2}, {1, 1}, {1.0, 1.0}, 3}, y), InvalidInput);
  EXPECT_THROW(model.fit(SparseMatrix{{0, 2}, {1}, {1.0}, 3}, y), InvalidInput);
  EXPECT_THROW(model.fit(SparseMatrix{{0, 1}, {1}, {HUGE_VAL}, 3}, y), InvalidInput);
}

TEST(Sparse, AFallingIndexIsFoundInAnyRow) {
  const OnlineRidge model(9, 1);
  const SparseMatrix valid{{0, 0, 2, 2, 2, 5, 6, 6}, {3, 8, 0, 4, 7, 7}, std::vector(6, 1.0), 9};
  EXPECT_EQ(model.predict(valid).rows(), 7);
  for (const std::size_t at : {1U, 3U, 4U}) {
    for (const std::int32_t index : {valid.indices[at - 1], -1, 9}) {
      SparseMatrix broken = valid;
      broken.indices[at] = index;
      EXPECT_THROW((void)model.predict(broken), InvalidInput) << at << ", " << index;
    }
  }
}

FITLET_TEST_EACH_TARGET(ConjugateGradients);

std::optional<Matrix> by_gradients(const Problem& problem, const SparseMatrix& x,
                                   const RidgeOptions& options) {
  const ridge::Batch batch(ridge::FeatureRows(x), problem.y, problem.weights);
  const auto weights = ridge::solve_by_conjugate_gradients(
      ridge::CentredRows(batch, options.fit_intercept, runtime::Context().split_into(2)),
      options.alpha, 1000);
  if (!weights) return std::nullopt;
  Matrix coef(weights->rows(), weights->columns());
  for (std::size_t o = 0; o < coef.rows(); ++o)
    std::copy_n(weights->row(o), coef.columns(), coef.row(o).begin());
  return coef;
}

TEST_P(ConjugateGradients, GiveTheBatchWeightsInBothFormsForAnyNumberOfOutputs) {
  for (const std::size_t rows : {45U, 130U}) {
    for (const std::size_t outputs : {1U, 4U, 10U}) {
      Problem problem = weighted(linear_problem(rows, 61, outputs, 1));
      const SparseMatrix x = thin_out(problem.x, 10);
      const RidgeOptions options{.alpha = 0.3, .fit_intercept = outputs != 4};
      const Matrix coef = by_gradients(problem, x, options).value_or(Matrix(outputs, 61));
      EXPECT_LT(relative_error(coef.values(), ridge_by_qr(problem, options).coef.values()), 1e-9)
          << rows << " rows, " << outputs << " outputs";
    }
  }
}

TEST_P(ConjugateGradients, AreRightOrGiveUpWhenAColumnIsATimestamp) {
  for (const std::size_t rows : {45U, 130U}) {
    for (const double offset : {1e2, 1e4, 1e6, 1e9}) {
      Problem problem = linear_problem(rows, 61, 1, 2);
      (void)thin_out(problem.x, 10);
      for (std::size_t row = 0; row < rows; ++row) problem.x(row, 7) += offset + std::sin(row);
      const std::optional<Matrix> coef = by_gradients(problem, thin_out(problem.x, 1), {});
      if (!coef) continue;
      EXPECT_LT(relative_error(coef->values(), ridge_by_qr(problem, {}).coef.values()), 1e-8)
          << rows << " rows, offset " << offset;
    }
  }
}

TEST(Sparse, AFitWithoutACovarianceGoesOnAndIsStoredLikeAnyOther) {
  constexpr std::size_t features = 500;
  for (const std::size_t rows : {360U, 520U}) {
    Problem problem = linear_problem(rows + 1, features, 1, 3);
    (void)thin_out(problem.x, 200);
    Problem start = problem.slice(0, rows);
    const SparseMatrix x = thin_out(start.x, 1);
    OnlineRidge model(features, 1);
    model.fit(x, start.y);
    OnlineRidge stored(model.state());
    EXPECT_EQ(stored.predict(x), model.predict(x));
    EXPECT_EQ(stored.state().kept_rows.rows(), 0U);
    EXPECT_EQ(stored.state().factor.rows() > 0, rows < features);

    OnlineRidge online(features, 1);
    online.partial_fit(problem.x, problem.y);
    for (OnlineRidge* const each : {&model, &stored}) {
      each->learn_one(problem.x.row(rows), problem.y.row(rows));
      EXPECT_LT(relative_error(each->coef().values(), online.coef().values()), 1e-9);
      EXPECT_NEAR(each->noise_std()[0], online.noise_std()[0], 1e-8);
    }
  }
}

}  // namespace
}  // namespace fitlet::testing
