#include "fitlet/compact.hpp"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <random>

#include "learners/compact/network.hpp"
#include "support/each_target.hpp"

namespace fitlet::compact {
namespace {

FITLET_TEST_EACH_TARGET(CompactOnTarget);

/// The sum of each score times its factor, straight from the network's equations in float64.
double weighted_scores(const Network& layout, const std::vector<double>& values, const Floats& x,
                       const Floats& factors) {
  const Shape& shape = layout.shape;
  double sum = 0;
  for (std::size_t r = 0; r < panel_rows; ++r) {
    std::vector<double> z(shape.dims);
    for (std::size_t j = 0; j < shape.features; ++j) {
      for (std::size_t a = 0; a < shape.metric_rows(); ++a) {
        z[shape.projected ? a : j] += values[layout.metric.at(a, j)] * x[j * panel_rows + r];
      }
    }
    for (std::size_t i = 0; i < shape.centers; ++i) {
      double distance = 0;
      for (std::size_t a = 0; a < shape.dims; ++a) {
        distance += std::pow(z[a] - values[layout.centers.at(a, i)], 2);
      }
      const double h = std::exp2(-std::exp2(values[layout.log_sharpness.at(0, i)]) * distance);
      for (std::size_t k = 0; k < shape.scores; ++k) {
        sum += factors[k * panel_rows + r] * values[layout.weights.at(k, i)] * h;
      }
    }
    for (std::size_t k = 0; k < shape.scores; ++k) {
      sum += factors[k * panel_rows + r] * values[layout.bias.at(0, k)];
    }
  }
  return sum;
}

TEST_P(CompactOnTarget, GradientMatchesFiniteDifferences) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::uniform_real_distribution<float> uniform(-1, 1);
  constexpr double ln2 = std::numbers::ln2;
  for (const Shape& shape : {Shape{3, 3, false, 37, 1}, Shape{18, 3, true, 5, 6}}) {
    Network network(shape);
    // Each table, with the constant factor that its gradient leaves out.
    const std::pair<Table, double> tables[] = {{network.metric, ln2},
                                               {network.centers, 2 * ln2},
                                               {network.log_sharpness, ln2 * ln2},
                                               {network.weights, 1},
                                               {network.bias, 1}};
    for (const auto& [table, factor] : tables) {
      table.for_each([&](std::size_t at) { network.values[at] = uniform(random); });
    }
    Floats x = blank_panel(shape.features);
    Floats factors(shape.scores * panel_rows);
    for (float& value : x) value = uniform(random) / 2;
    for (float& value : factors) value = uniform(random);

    Exponents exponents;
    exponents.refresh(network);
    Pass pass(network, exponents);
    std::ranges::copy(factors, pass.forward(x.data()));
    Floats gradient(network.values.size());
    pass.backward(x.data(), gradient);
    exponents.finish_gradient(network, gradient);

    const std::vector<double> values(network.values.begin(), network.values.end());
    const double base = weighted_scores(network, values, x, factors);
    for (const auto& entry : tables) {
      entry.first.for_each([&](std::size_t at) {
        if (at % 4 != 0) return;
        constexpr double step = 1e-7;
        std::vector<double> moved = values;
        moved[at] += step;
        // float32 sums of 128 terms near 1 are good to about 1e-5.
        EXPECT_NEAR(entry.second * gradient[at],
                    (weighted_scores(network, moved, x, factors) - base) / step, 1e-4)
            << "value " << at;
      });
    }
  }
}

TEST_P(CompactOnTarget, IntegersFollowTheRealNumbersThatTheyWereTrainedAs) {
  std::mt19937_64 random(2);  // NOLINT(bugprone-random-generator-seed)
  std::uniform_real_distribution<double> uniform(-1, 1);
  // The wider rows share a scale, and the budget makes them projected.
  for (const std::size_t features : {2, 70}) {
    Matrix x(120, features);
    std::vector<double> y;
    for (std::size_t row = 0; row < x.rows(); ++row) {
      for (double& value : x.row(row)) value = 100 + uniform(random);
      y.push_back(std::floor(1.5 * (x(row, 0) - 99)));
    }
    CompactModel model = fit_compact(x, y, {.max_bytes = 400});
    ASSERT_LE(model.bytes(), 400);
    EXPECT_EQ(model.tables.value().shape.shared_scaler, features == 70);
    const CompactSvm integers(model);
    model.tables.reset();
    const Matrix expected = CompactSvm(model).decision_function(x);
    const Matrix scores = integers.decision_function(x);
    // The scores span about 10, and a code is a hundredth of a feature's range.
    for (std::size_t at = 0; at < scores.values().size(); ++at) {
      ASSERT_NEAR(scores.values()[at], expected.values()[at], 0.5) << features << " features";
    }
    const std::vector<double> labels = integers.predict(x);
    EXPECT_GT(
        std::transform_reduce(y.begin(), y.end(), labels.begin(), 0, std::plus(), std::equal_to()),
        110);
  }
}

}  // namespace
}  // namespace fitlet::compact
