#include "fitlet/linear.hpp"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <vector>

#include "fitlet/error.hpp"
#include "fitlet/model.hpp"
#include "support/data.hpp"
#include "support/each_target.hpp"

namespace fitlet {
namespace {

using ::testing::HasSubstr;
using ::testing::ThrowsMessage;

struct Data {
  Matrix x;
  std::vector<double> y;
};

/// Each value is kept with the chance `density`. The targets are noisy and linear, or their signs.
Data make_data(std::size_t rows, std::size_t features, double density, LinearLoss loss) {
  Data data{testing::gaussian_matrix(rows, features, 1), {}};
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  for (double& value : data.x.values()) value *= std::bernoulli_distribution(density)(random);
  for (std::size_t i = 0; i < rows; ++i) {
    double target = 0.3 + std::normal_distribution(0.0, 0.5)(random);
    for (std::size_t j = 0; j < features; j += 2)
      target += data.x(i, j) / std::sqrt(static_cast<double>(j + 1));
    data.y.push_back(classifies(loss) ? std::copysign(1.0, target) : target);
  }
  return data;
}

SparseMatrix sparse_of(const Matrix& x) {
  SparseMatrix sparse{.column_count = x.columns()};
  for (std::size_t i = 0; i < x.rows(); ++i) {
    for (std::size_t j = 0; j < x.columns(); ++j) {
      if (x(i, j) == 0) continue;
      sparse.indices.push_back(static_cast<std::int32_t>(j));
      sparse.values.push_back(x(i, j));
    }
    sparse.row_starts.push_back(std::ssize(sparse.values));
  }
  return sparse;
}

double score_of(const LinearModel& model, std::span<const double> row, std::size_t k = 0) {
  double score = model.intercept[k];
  for (std::size_t j = 0; j < row.size(); ++j) score += model.weights(j, k) * row[j];
  return score;
}

/// From the definition.
double objective_of(const LinearModel& model, const Data& data, const LinearOptions& options) {
  const auto penalty = [&](double w) {
    return options.penalty == Penalty::l1 ? std::abs(w) : w * w / 2;
  };
  double sum = penalty(model.intercept[0] / options.intercept_scaling);
  for (const double w : model.weights.values()) sum += penalty(w);
  for (std::size_t i = 0; i < data.y.size(); ++i) {
    const double f = score_of(model, data.x.row(i));
    const double error =
        classifies(options.loss) ? 1 - data.y[i] * f : std::abs(data.y[i] - f) - options.epsilon;
    sum += options.C * std::pow(std::max(error, 0.0), is_squared(options.loss) ? 2 : 1);
  }
  return sum;
}

std::vector<LinearOptions> objectives() {
  return {
      {.loss = LinearLoss::hinge},
      {.loss = LinearLoss::squared_hinge, .intercept_scaling = 3},
      {.loss = LinearLoss::squared_hinge, .penalty = Penalty::l1},
      {.loss = LinearLoss::epsilon_insensitive, .epsilon = 0.2},
      {.loss = LinearLoss::squared_epsilon_insensitive, .epsilon = 0.2},
  };
}

FITLET_TEST_EACH_TARGET(LinearKernels);

TEST_P(LinearKernels, EveryStorageReachesOneObjectiveAndReportsIt) {
  // Tall enough for a sample and working sets; and so wide that coordinate descent is used.
  for (const auto& [rows, features] : {std::pair(2501, 11), std::pair(37, 301)}) {
    for (LinearOptions options : objectives()) {
      options.tol = 1e-8;
      Data data = make_data(rows, features, 0.28, options.loss);
      const std::vector<float> narrow(data.x.values().begin(), data.x.values().end());
      std::ranges::copy(narrow, data.x.values().begin());
      const SparseMatrix sparse = sparse_of(data.x);
      const double least = objective_of(fit_linear(data.x, data.y, options), data, options);
      for (const Samples& x :
           {Samples(data.x), Samples(sparse), Samples(MatrixView(narrow.data(), rows, features))}) {
        const LinearModel model = fit_linear(x, data.y, options);
        EXPECT_EQ(model.warning, "");
        EXPECT_NEAR(objective_of(model, data, options), least, options.tol * least);
        EXPECT_NEAR(model.reports[0].objective, objective_of(model, data, options), 1e-11 * least);
      }
    }
  }
}

TEST_P(LinearKernels, ScoresFollowTheDefinitionAtEveryWidth) {
  for (const std::size_t scores : {1, 3, 8, 9, 17, 70}) {
    for (const std::size_t features : {1, 8, 13}) {
      const Matrix x = make_data(19, features, 0.5, LinearLoss::hinge).x;
      const LinearModel model{.weights = testing::gaussian_matrix(features, scores, 3),
                              .intercept = std::vector<double>(scores, 0.25)};
      const Matrix dense = linear_scores(x, model.weights, model.intercept);
      const Matrix sparse = linear_scores(sparse_of(x), model.weights, model.intercept);
      for (std::size_t at = 0; at < x.rows() * scores; ++at) {
        const double expected = score_of(model, x.row(at / scores), at % scores);
        ASSERT_NEAR(dense.values()[at], expected, 1e-13);
        ASSERT_NEAR(sparse.values()[at], expected, 1e-13);
      }
    }
  }
}

TEST(Linear, APathReachesTheObjectivesOfSeparateFits) {
  const std::vector<double> cs = {0.01, 0.1, 10, 1};
  for (const auto& [rows, features] : {std::pair(300, 5), std::pair(30, 200)}) {
    for (LinearOptions options : objectives()) {
      const Data data = make_data(rows, features, 0.2, options.loss);
      const std::vector<LinearModel> path = fit_linear_path(data.x, data.y, cs, options);
      for (std::size_t step = 0; step < cs.size(); ++step) {
        options.C = cs[step];
        const double alone = objective_of(fit_linear(data.x, data.y, options), data, options);
        EXPECT_NEAR(objective_of(path[step], data, options), alone, options.tol * alone);
      }
    }
  }
}

TEST(Linear, AModelFileHoldsTheWholeModel) {
  Data data = make_data(90, 4, 1, LinearLoss::hinge);
  std::fill_n(data.y.begin(), 30, 7);
  const LinearSvm svm(fit_linear(data.x, data.y, {.probability = true}));
  const Model loaded = Model::from_bytes(Model(svm).to_bytes());
  EXPECT_EQ(std::get<LinearSvm>(loaded.learner).model(), svm.model());
  EXPECT_EQ(loaded.answer(data.x, {.probabilities = true}).probabilities,
            svm.predict_proba(data.x));
}

TEST(Linear, NamesThePlaceOfBadInput) {
  Data data = make_data(20, 3, 1, LinearLoss::hinge);
  const LinearSvm svm(fit_linear(data.x, data.y));
  SparseMatrix sparse = sparse_of(data.x);
  sparse.indices[5] = 3;
  EXPECT_THAT([&] { return svm.predict(sparse); }, ThrowsMessage<InvalidInput>(HasSubstr("row 1")));
  data.x(4, 2) = NAN;
  EXPECT_THAT([&] { return svm.predict(data.x); },
              ThrowsMessage<InvalidInput>(HasSubstr("X[4, 2]")));
  EXPECT_THAT([&] { return fit_linear(data.x, data.y); },
              ThrowsMessage<InvalidInput>(HasSubstr("X[4, 2]")));
  EXPECT_THROW(validate(LinearOptions{.loss = LinearLoss::hinge, .penalty = Penalty::l1}),
               InvalidOption);
}

}  // namespace
}  // namespace fitlet
