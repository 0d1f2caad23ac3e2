#include "fitlet/fixed_svm.hpp"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <random>
#include <vector>

#include "fitlet/compact_tables.hpp"
#include "fitlet/embedded/compact_kernel.h"
#include "fitlet/embedded/fixed_svm.hpp"
#include "fitlet/error.hpp"
#include "support/each_target.hpp"

namespace fitlet {
namespace {

using embedded::FixedSvmSettings;
using embedded::Status;

TEST(FixedKernel, IsWithinTwoLastPlacesInEveryFormat) {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  for (int frac_bits = 1; frac_bits <= 30; ++frac_bits) {
    ASSERT_EQ(fitlet_fixed_kernel(0, 15, frac_bits), 1 << frac_bits);
    ASSERT_EQ(fitlet_fixed_kernel(UINT64_MAX >> 1, 15, frac_bits), 0);
    for (std::uint64_t trial = 0; trial < 20000; ++trial) {
      // The smallest exponents bring the iteration's result nearest to 2.
      const int scale = trial < 1000 ? -frac_bits - 3 : 15 - static_cast<int>(random() % 62);
      const std::uint64_t distance =
          trial < 1000 ? trial : random() >> (63 - std::max(0, 4 - scale)) >> random() % 6;
      const double exact = std::exp2(frac_bits - std::ldexp(static_cast<double>(distance), scale));
      ASSERT_NEAR(fitlet_fixed_kernel(distance, scale, frac_bits), exact, 2.0)
          << frac_bits << " bits, " << distance << " * 2^" << scale;
    }
  }
}

TEST(FixedKernel, HasTheSameBitsByItsTable) {
  for (int frac_bits = 1; frac_bits <= 30; ++frac_bits) {
    for (int scale = -9; scale <= 15; ++scale) {
      if (fitlet_fixed_has_table(scale, frac_bits, 512) == 0) continue;
      for (std::uint32_t distance = 0; distance < 20000; distance += 1 + distance / 100) {
        const std::uint32_t entry =
            fitlet_fixed_table_entry(fitlet_fixed_table_index(distance, scale), scale, frac_bits);
        ASSERT_EQ(fitlet_fixed_kernel_from(entry, distance, scale),
                  fitlet_fixed_kernel(distance, scale, frac_bits))
            << frac_bits << " bits, " << distance << " * 2^" << scale;
      }
    }
  }
}

struct Problem {
  std::size_t features;
  std::size_t classes;
  std::vector<std::int32_t> x;
  std::vector<std::uint8_t> labels;
};

Problem random_problem(const FixedFormat& format, std::size_t classes, std::mt19937& random) {
  Problem problem{1 + random() % 9, classes};
  std::uniform_int_distribution input(format.least_input(), format.most_input());
  for (std::size_t row = 0, rows = 10 + random() % 150; row < rows; ++row) {
    problem.labels.push_back(static_cast<std::uint8_t>(row < classes ? row : random() % classes));
    for (std::size_t j = 0; j < problem.features; ++j) problem.x.push_back(input(random));
  }
  return problem;
}

Matrix as_real(const std::vector<std::int32_t>& x, std::size_t features, int fraction) {
  Matrix real(x.size() / features, features);
  for (std::size_t at = 0; at < x.size(); ++at) real.values()[at] = std::ldexp(x[at], -fraction);
  return real;
}

FITLET_TEST_EACH_TARGET(FixedSvmOnHost);

TEST_P(FixedSvmOnHost, HasTheBitsOfTheDeviceHoweverItsCallsAreCut) {
  std::mt19937 random(2);  // NOLINT(bugprone-random-generator-seed)
  for (const FixedFormat chosen : {FixedFormat{}, FixedFormat{6, 10, 0}, FixedFormat{2, 30},
                                   FixedFormat{6, 14, 4, 1}, FixedFormat{4, 20, 2, 29, 3}}) {
    for (const std::size_t classes : {2, 4}) {
      const FixedFormat format = chosen.resolved();
      const Problem problem = random_problem(format, classes, random);
      std::vector<std::int32_t> memory(embedded::fixed_svm_words(problem.labels.size(), classes),
                                       -1);
      embedded::FixedSvm<std::int32_t> device;
      Status status = device.start(FixedSvmSettings::from(format, 1.5, -1, 1e-3, 150), problem.x,
                                   problem.features, problem.labels, classes, memory);
      while (status == Status::running) {
        const std::uint64_t before = device.iterations();
        const std::uint32_t budget = random() % 9;
        status = device.train(budget);
        ASSERT_LE(device.iterations() - before, budget);
      }

      // A cache of two rows, which every iteration turns over.
      const FixedPointSvm host = fit_fixed_svm(
          as_real(problem.x, problem.features, format.input_frac_bits),
          std::vector<double>(problem.labels.begin(), problem.labels.end()),
          {.C = 1.5, .gamma = 0.5, .format = format, .max_iter = 150, .cache_size = 1e-9});
      EXPECT_EQ(host.model().iterations(), device.iterations());
      EXPECT_EQ(host.faults().overflowed, device.overflowed());
      EXPECT_EQ(host.model().converged(), status == Status::ok && !device.overflowed());

      std::vector<std::int32_t> rows(problem.x.data(), problem.x.data() + 8 * problem.features);
      rows[0] = INT32_MAX;
      rows.back() = INT32_MIN;
      std::uint64_t host_clamped = 0;
      const Matrix real = as_real(rows, problem.features, format.input_frac_bits);
      const Matrix expected = host.decision_function(real, &host_clamped);
      std::uint32_t clamped = 0;
      std::vector<std::int64_t> decisions(expected.columns());
      for (std::size_t row = 0; row < 8; ++row) {
        EXPECT_EQ(device.predict(&rows[row * problem.features], decisions.data(), clamped),
                  host.predict(real)[row]);
        for (std::size_t pair = 0; pair < decisions.size(); ++pair) {
          ASSERT_EQ(decisions[pair], std::ldexp(expected(row, pair), format.f_frac_bits()));
        }
      }
      EXPECT_EQ(clamped, format.input_int_bits == 0 ? 2 : 0);
      EXPECT_EQ(host_clamped, clamped);
    }
  }
}

TEST(FixedSvmOnDevice, HasTheSameBitsForSignedBytesAsForWords) {
  std::mt19937 random(3);  // NOLINT(bugprone-random-generator-seed)
  const FixedFormat format{6, 18, 4, 5, 3};
  const Problem problem = random_problem(format, 2, random);
  const auto decisions = [&]<class Input>(const std::vector<Input>& x) {
    std::vector<std::int32_t> memory(embedded::fixed_svm_words(problem.labels.size()));
    embedded::FixedSvm<Input> svm;
    EXPECT_EQ(svm.start(FixedSvmSettings::from(format, 1, -2), x, problem.features, problem.labels,
                        2, memory),
              Status::running);
    EXPECT_EQ(svm.train(), Status::ok);
    std::vector<std::int64_t> values(problem.labels.size());
    std::uint32_t clamped = 0;
    for (std::size_t row = 0; row < values.size(); ++row) {
      svm.predict(&x[row * problem.features], &values[row], clamped);
    }
    return values;
  };
  EXPECT_EQ(decisions(std::vector<std::int8_t>(problem.x.begin(), problem.x.end())),
            decisions(problem.x));
}

/// The equations of CompactTables, with the device's scaler and exponential and sums in 64 bits.
std::vector<double> plain_scores(const CompactTables& tables, std::span<const double> x) {
  const CompactShape& shape = tables.shape;
  const auto clamped = [](std::int64_t code) { return std::clamp<std::int64_t>(code, -511, 511); };
  std::vector<std::int64_t> point;
  point.reserve(x.size());
  for (std::size_t j = 0; j < x.size(); ++j) {
    point.push_back(
        clamped(fitlet_compact_code(std::llround(x[j] * 256), tables.scaler_shifts[j] - 8,
                                    tables.scaler_offsets[j], tables.scaler_multipliers[j])));
  }
  const std::vector<std::int64_t> codes = point;
  for (std::size_t d = 0; d < shape.projected; ++d) {
    const std::int64_t sum =
        std::inner_product(codes.begin(), codes.end(), &tables.projection[d * x.size()],
                           std::int64_t{tables.projection_biases[d]});
    point[d] = clamped(sum >> tables.projection_shift);
  }
  std::vector<double> scores;
  for (std::size_t k = 0; k < shape.scores; ++k) {
    std::int64_t sum = tables.intercepts[k] << tables.intercept_shift;
    for (std::size_t i = 0; i < shape.centers; ++i) {
      std::int64_t distance = 0;
      for (std::size_t d = 0; d < shape.dimensions(); ++d) {
        const std::int64_t gap = point[d] - tables.centers[i * shape.dimensions() + d] *
                                                (shape.center_bits == 4 ? 16 : 1);
        distance += gap * gap;
      }
      sum +=
          tables.weights[k * shape.centers + i] *
          fitlet_compact_kernel(distance, tables.widths[i], tables.width_shift, tables.attenuation);
    }
    scores.push_back(std::ldexp(sum, -tables.score_frac_bits));
  }
  return scores;
}

FITLET_TEST_EACH_TARGET(CompactScores);

TEST_P(CompactScores, AreThePlainSumsEvenAtTheLimitsOfEveryNumber) {
  std::mt19937 random(4);  // NOLINT(bugprone-random-generator-seed)
  for (const CompactShape& shape : {CompactShape{3, 0, 301, 1}, CompactShape{21, 5, 9, 3, 4, 4},
                                    CompactShape{8192, 0, 2, 2}, CompactShape{16384, 1, 3, 1}}) {
    const bool extreme = shape.features > 100;
    const auto numbers = [&](std::size_t count, int bits) {
      std::vector<std::int8_t> values(count);
      for (auto& value : values) {
        value =
            static_cast<std::int8_t>((extreme ? 0 : random() % (1U << bits)) - (1U << (bits - 1)));
      }
      return values;
    };
    CompactTables tables{
        .shape = shape,
        .projection = numbers(shape.projected * shape.features, shape.center_bits),
        .projection_biases = std::vector(shape.projected, extreme ? -(1 << 29) : 77),
        .projection_shift = extreme ? 24 : 4,
        .centers = numbers(shape.centers * shape.dimensions(), shape.center_bits),
        .widths = std::vector<std::uint8_t>(shape.centers, 255),
        .width_shift = shape.dimensions() > 100 ? 40 : 22,
        .weights = numbers(shape.scores * shape.centers, shape.weight_bits)};
    tables.set_scaler(std::vector(shape.features, 3.3), std::vector(shape.features, 41.0));
    tables.set_outputs(0.013, std::vector(shape.scores, -2.5));
    validate(tables);
    Matrix x(extreme ? 2 : 70, shape.features, 1e9);
    for (double& value : x.values().subspan(shape.features)) {
      value = extreme ? -1e9 : static_cast<double>(random() % 2048) / 256;
    }
    const Matrix scores = compact_scores(tables, x);
    EXPECT_NE(scores(0, 0), scores(1, 0));
    for (std::size_t row = 0; row < x.rows(); ++row) {
      ASSERT_TRUE(std::ranges::equal(scores.row(row), plain_scores(tables, x.row(row))))
          << shape.features << " features, row " << row;
    }
  }
}

TEST(FixedSvmOnDevice, RefusesWhatItCannotHold) {
  std::vector<std::int16_t> x{0, 128, 64};
  std::vector<std::uint8_t> labels{0, 1, 1};
  std::vector<std::int32_t> memory(embedded::fixed_svm_words(3));
  const FixedFormat format{.input_frac_bits = 7};
  const auto start = [&](const FixedSvmSettings& settings =
                             FixedSvmSettings::from({6, 18, 0, 7}, 1, 0)) {
    return embedded::FixedSvm<std::int16_t>().start(settings, x, 1, labels, 2, memory);
  };
  EXPECT_EQ(start(), Status::running);
  EXPECT_EQ(start(FixedSvmSettings::from(format, 31.9999, 0)), Status::running);
  EXPECT_EQ(start(FixedSvmSettings::from(format, 31.9999999, 0)), Status::bad_c);
  EXPECT_EQ(start(FixedSvmSettings::from(format, 1e-7, 0)), Status::bad_c);
  EXPECT_EQ(start(FixedSvmSettings::from(format, 1, 16)), Status::bad_option);
  EXPECT_EQ(start(FixedSvmSettings::from({6, 27}, 1, 0)), Status::bad_format);
  EXPECT_EQ(FixedFormat::int_bits_for(embedded::to_fixed(31.9999999, 18), 18), 7);
  labels[0] = 1;
  EXPECT_EQ(start(), Status::bad_labels);
  labels = {0, 1, 2};
  EXPECT_EQ(start(), Status::bad_labels);
  x[1] = 129;
  EXPECT_EQ(start(), Status::bad_input);
  memory.pop_back();
  EXPECT_EQ(start(), Status::bad_size);
}

TEST(FixedPointSvm, RefusesAStoredModelThatItsFormatDoesNotHold) {
  const Matrix x = as_real({0, 3, 1, 4}, 1, 2);
  const FixedPointSvm fitted = fit_fixed_svm(x, std::vector<double>{0, 1, 0, 1});
  SvmModel model = fitted.model();
  EXPECT_NO_THROW(FixedPointSvm(model, fitted.format(), 0, {}));
  EXPECT_THROW(FixedPointSvm(model, fitted.format(), 1, {}), InvalidInput);
  model.dual_coef(0, 0) = 0.1;
  EXPECT_THROW(FixedPointSvm(model, fitted.format(), 0, {}), InvalidInput);
}

}  // namespace
}  // namespace fitlet
