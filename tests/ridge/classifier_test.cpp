#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "fitlet/error.hpp"
#include "fitlet/ridge_classifier.hpp"
#include "ridge/oracle.hpp"

namespace fitlet::testing {
namespace {

/// Labels 5 and 9 from the start, and -3 only after row 200; the targets are their -1/+1 columns.
struct LateClass {
  Problem problem = linear_problem(300, 6, 3, 1);
  std::vector<int> labels;

  LateClass() {
    for (std::size_t row = 0; row < problem.rows(); ++row) {
      const std::size_t k = row > 200 && problem.x(row, 1) > 0.5 ? 0
                            : problem.x(row, 0) > 0.0            ? 1
                                                                 : 2;
      labels.push_back(std::array{-3, 5, 9}[k]);
      for (std::size_t o = 0; o < 3; ++o) problem.y(row, o) = o == k ? 1.0 : -1.0;
    }
  }
};

TEST(RidgeClassifier, AClassThatComesLateIsAsIfKnownAllAlong) {
  const LateClass data;
  for (const RidgeOptions& options : {RidgeOptions{}, {.fit_intercept = false}, {.window = 150}}) {
    OnlineRidgeClassifier single(6, options);
    OnlineRidgeClassifier block = single;
    OnlineRidgeClassifier batch = single;
    std::vector<int> predicted;
    for (std::size_t row = 0; row < data.labels.size(); ++row) {
      predicted.push_back(single.predict_one(data.problem.x.row(row)));
      single.learn_one(data.problem.x.row(row), data.labels[row]);
    }
    EXPECT_EQ(predicted.front(), OnlineRidgeClassifier::no_class);
    EXPECT_EQ(block.prequential(data.problem.x, data.labels), predicted);
    batch.fit(data.problem.x, data.labels);

    const Solution expected =
        ridge_by_qr(options.window != 0 ? data.problem.slice(150, 150) : data.problem, options);
    for (const OnlineRidgeClassifier& model : {single, block, batch}) {
      EXPECT_EQ(model.classes(), (std::vector{-3, 5, 9}));
      EXPECT_LT(relative_error(model.coef().values(), expected.coef.values()), 1e-11);
      EXPECT_LT(relative_error(model.intercept(), expected.intercept), 1e-11);
    }
  }
}

TEST(RidgeClassifier, MergeUnitesClassesAndUnlearnCanEmptyOne) {
  const LateClass data;
  const std::span labels(data.labels);
  const Problem late = data.problem.slice(200, 100);
  OnlineRidgeClassifier model(6);
  OnlineRidgeClassifier other(6);
  model.fit(data.problem.slice(0, 200).x, labels.first(200));
  other.fit(late.x, labels.last(100));
  model.merge(other);
  EXPECT_LT(relative_error(model.coef().values(), ridge_by_qr(data.problem, {}).coef.values()),
            1e-11);
  model.unlearn(late.x, labels.last(100));
  OnlineRidgeClassifier early(6);
  early.fit(data.problem.slice(0, 200).x, labels.first(200));
  EXPECT_EQ(model.classes(), early.classes());
  EXPECT_LT(relative_error(model.coef().values(), early.coef().values()), 1e-11);
}

TEST(RidgeClassifier, RelabellingRenamesThePredictions) {
  const LateClass data;
  OnlineRidgeClassifier model(6);
  model.fit(data.problem.x, data.labels);
  std::vector<int> expected = model.predict(data.problem.x);
  for (int& label : expected) label = -label;
  EXPECT_EQ(model.relabelled(std::array{3, -5, -9}).predict(data.problem.x), expected);
  EXPECT_THROW((void)model.relabelled(std::array{1, 1, 2}), InvalidInput);
}

TEST(RidgeClassifier, ARefusedRowLeavesNoNewClass) {
  OnlineRidgeClassifier model(2);
  model.learn_one(std::array{1.0, 2.0}, 0);
  EXPECT_THROW(model.learn_one(std::array{1.0, std::nan("")}, 1), InvalidInput);
  EXPECT_THROW(model.partial_fit(Matrix(1, 3), std::array{2}), InvalidInput);
  EXPECT_EQ(model.classes(), std::vector{0});
}

TEST(RidgeMultiLabel, FitsEachLabelToMinusAndPlusOne) {
  const LateClass data;
  Matrix labels = data.problem.y;
  for (double& value : labels.values()) value = std::max(value, 0.0);
  OnlineRidgeMultiLabel model(6, 3);
  model.fit(data.problem.x, labels);
  EXPECT_LT(relative_error(model.scores(), ridge_by_qr(data.problem, {})), 1e-11);
  Matrix expected = model.scores().predict(data.problem.x);
  for (double& value : expected.values()) value = value > 0.0 ? 1.0 : 0.0;
  EXPECT_EQ(model.predict(data.problem.x), expected);
  EXPECT_THROW(model.partial_fit(data.problem.x, data.problem.y), InvalidInput);
}

}  // namespace
}  // namespace fitlet::testing
