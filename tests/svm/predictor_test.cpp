#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "fitlet/error.hpp"
#include "fitlet/svm.hpp"
#include "support/data.hpp"
#include "support/each_target.hpp"
#include "svm/oracle.hpp"

namespace fitlet::testing {
namespace {

FITLET_TEST_EACH_TARGET(SvmPredict);

double plain_vote(const SvmModel& model, std::span<const double> decisions) {
  std::vector<int> votes(model.classes.size());
  for (std::size_t i = 0, pair = 0; i < votes.size(); ++i) {
    for (std::size_t j = i + 1; j < votes.size(); ++j) ++votes[decisions[pair++] > 0 ? i : j];
  }
  return model.classes[std::ranges::max_element(votes) - votes.begin()];
}

TEST_P(SvmPredict, MatchesThePlainSumsAndVotes) {
  using enum KernelType;
  const LabelledRows data = overlapping_classes(300, 4, 5, 1);
  const Matrix x = gaussian_matrix(55, 4, 2);
  for (const KernelType kernel : {linear, poly, rbf, sigmoid, laplacian}) {
    const SvmPredictor fitted(fit_svm(data.x, data.y, {.kernel = kernel, .C = 0.1}));
    const Matrix expected = plain_decisions(fitted.model(), data.x, x);
    const Matrix found = fitted.decision_function(x);
    for (std::size_t i = 0; i < found.values().size(); ++i) {
      ASSERT_NEAR(found.values()[i], expected.values()[i], 1e-12);
    }
    EXPECT_EQ(fitted.decision_function(to_sparse(x)), found);
    const std::vector<double> labels = fitted.predict(x);
    for (std::size_t row = 0; row < x.rows(); ++row) {
      ASSERT_EQ(labels[row], plain_vote(fitted.model(), expected.row(row)));
      ASSERT_TRUE(std::ranges::equal(
          fitted.decision_function(MatrixView(x).slice_rows(row, 1)).values(), found.row(row)));
    }
  }
}

TEST_P(SvmPredict, MatchesThePlainSumsAndVotesForManyClasses) {
  const LabelledRows data = overlapping_classes(268, 4, 67, 8);
  const Matrix x = gaussian_matrix(7, 4, 9);
  const SvmPredictor fitted(fit_svm(data.x, data.y));
  const Matrix expected = plain_decisions(fitted.model(), data.x, x);
  const Matrix found = fitted.decision_function(x);
  for (std::size_t i = 0; i < found.values().size(); ++i) {
    ASSERT_NEAR(found.values()[i], expected.values()[i], 1e-12);
  }
  const std::vector<double> labels = fitted.predict(x);
  for (std::size_t row = 0; row < x.rows(); ++row) {
    EXPECT_EQ(labels[row], plain_vote(fitted.model(), expected.row(row)));
  }
}

TEST(SvmPredictor, ReorderedClassesKeepTheirProbabilities) {
  const LabelledRows data = overlapping_classes(60, 3, 3, 10);
  const SvmPredictor fitted(fit_svm(data.x, data.y, {.probability = true}));
  const std::vector<std::size_t> order = {2, 0, 1};
  const Matrix before = fitted.predict_proba(data.x);
  const Matrix after = SvmPredictor(reorder_classes(fitted.model(), order)).predict_proba(data.x);
  for (std::size_t i = 0; i < after.values().size(); ++i) {
    // The coupling stops at a tolerance of its own.
    ASSERT_NEAR(after(i / 3, i % 3), before(i / 3, order[i % 3]), 0.01);
  }
}

TEST_P(SvmPredict, GetsRowsRightThatAreTooNearTheBoundaryForFloat32) {
  for (const int classes : {2, 3}) {
    const LabelledRows data = overlapping_classes(90, 3, classes, 3);
    const SvmPredictor fitted(fit_svm(data.x, data.y));
    const auto label_at = [&](const Matrix& x) {
      return plain_vote(fitted.model(), plain_decisions(fitted.model(), data.x, x).row(0));
    };
    // Bisection between the first two classes ends with rows 1e-10 apart.
    Matrix first(1, 3);
    Matrix second(1, 3);
    first(0, 0) = second(0, 1) = 2;
    for (int step = 0; step < 34; ++step) {
      Matrix middle(1, 3);
      for (std::size_t k = 0; k < 3; ++k) middle(0, k) = (first(0, k) + second(0, k)) / 2;
      (label_at(middle) == 0 ? first : second) = middle;
    }
    EXPECT_EQ(fitted.predict(first)[0], 0);
    EXPECT_EQ(fitted.predict(second)[0], 1);
  }
}

TEST(SvmPredictor, ProbabilitiesSumToOneAndChangeNoLabel) {
  for (const int classes : {2, 4}) {
    const LabelledRows data = overlapping_classes(160, 4, classes, 4);
    const SvmPredictor fitted(fit_svm(data.x, data.y, {.probability = true}));
    const Matrix chances = fitted.predict_proba(data.x);
    const std::vector<double> labels = fitted.predict(data.x);
    EXPECT_EQ(labels, SvmPredictor(fit_svm(data.x, data.y)).predict(data.x));
    double given_to_truth = 0;
    for (std::size_t row = 0; row < labels.size(); ++row) {
      const auto own = chances.row(row);
      ASSERT_NEAR(std::accumulate(own.begin(), own.end(), 0.0), 1, 1e-12);

      given_to_truth += own[static_cast<std::size_t>(data.y[row])] / 160;
    }
    EXPECT_GT(given_to_truth, 0.7);
  }
}

TEST(SvmPredictor, ProbabilitiesPointTheRightWayWithOneRowAClass) {
  const LabelledRows data = overlapping_classes(3, 3, 3, 5);
  const Matrix chances =
      SvmPredictor(fit_svm(data.x, data.y, {.probability = true})).predict_proba(data.x);
  for (std::size_t row = 0; row < 3; ++row) {
    EXPECT_EQ(std::ranges::max_element(chances.row(row)) - chances.row(row).begin(), data.y[row]);
  }
}

TEST(SvmPredictor, RefusesBadRows) {
  const LabelledRows data = overlapping_classes(30, 3, 2, 6);
  const SvmPredictor fitted(fit_svm(data.x, data.y, {.kernel = KernelType::poly, .degree = 9}));
  EXPECT_THROW((void)fitted.predict(Matrix(2, 4)), InvalidInput);
  EXPECT_THROW((void)fitted.predict(Matrix(2, 3, std::nan(""))), InvalidInput);
  EXPECT_THROW((void)fitted.predict(Matrix(2, 3, 1e90)), InvalidInput);
  EXPECT_THROW((void)fitted.predict_proba(data.x), InvalidInput);
  EXPECT_TRUE(fitted.predict(Matrix(0, 3)).empty());
}

TEST(SvmPredictor, RefusesAModelWhosePartsDoNotFit) {
  const LabelledRows data = overlapping_classes(30, 3, 3, 7);
  const SvmModel sound = fit_svm(data.x, data.y);
  const std::vector<std::function<void(SvmModel&)>> faults = {
      [](SvmModel& model) { ++model.n_support[0]; },
      [](SvmModel& model) { model.intercept.pop_back(); },
      [](SvmModel& model) { model.classes[1] = model.classes[0]; },
      [](SvmModel& model) { model.dual_coef(1, 1) = std::nan(""); },
      [](SvmModel& model) { model.features = 4; },
      [](SvmModel& model) { model.prob_a.resize(3); },
      [](SvmModel& model) { model.kernel.type = KernelType::precomputed; },
  };
  for (const auto& fault : faults) {
    SvmModel model = sound;
    fault(model);
    EXPECT_THROW(SvmPredictor{model}, InvalidInput);
  }
}

}  // namespace
}  // namespace fitlet::testing
