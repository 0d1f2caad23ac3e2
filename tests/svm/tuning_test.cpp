#include <gtest/gtest.h>

#include <algorithm>

#include "fitlet/error.hpp"
#include "fitlet/svm_tuning.hpp"
#include "svm/oracle.hpp"

namespace fitlet::testing {
namespace {

TEST(Folds, TestEachRowOnceAndKeepTheClassesShares) {
  const LabelledRows data = overlapping_classes(62, 1, 3, 1);
  std::vector<int> tested(62);
  for (const Fold& fold : make_folds(data.y, {.count = 4})) {
    EXPECT_EQ(fold.train.size() + fold.test.size(), 62);
    for (const auto row : fold.test) {
      ++tested[row];
      EXPECT_EQ(std::ranges::count(fold.train, row), 0);
    }
    for (const double label : {0, 1, 2}) {
      const auto count =
          std::ranges::count_if(fold.test, [&](auto i) { return data.y[i] == label; });
      EXPECT_TRUE(count == 5 || count == 6) << count;
    }
  }
  EXPECT_EQ(tested, std::vector(62, 1));
  EXPECT_THROW((void)make_folds(data.y, {.count = 63}), InvalidInput);
}

// With 64 features the grid shares distances, which a single setting never does.
TEST(SvmTuning, EachSettingScoresAsItDoesAlone) {
  using enum KernelType;
  const LabelledRows data = noisy_curve(50, 64, 2);
  const std::vector<Fold> folds = make_folds(data.y, {.count = 2, .stratify = false});
  for (const KernelType kernel : {linear, poly, rbf, sigmoid, laplacian}) {
    SvmOptions options{.type = SvmType::epsilon_svr, .kernel = kernel, .tol = 1e-9};
    const SvmTuning tuning = tune_svm(data.x, data.y, options, folds, {{2, 0.5}, {0.001, 0.004}});
    for (std::size_t i = 0; i < 4; ++i) {
      options.C = tuning.grid.C[i / 2];
      options.gamma = tuning.grid.gamma[i % 2];
      EXPECT_NEAR(tuning.scores[i].error, cross_validate_svm(data.x, data.y, options, folds).error,
                  1e-7);
      EXPECT_LE(tuning.scores[i].score, tuning.scores[tuning.best].score);
    }
  }
}

TEST(SvmTuning, TheScalerNeverSeesTheTestRows) {
  LabelledRows data = overlapping_classes(60, 2, 2, 3);
  const std::vector<Fold> folds = {make_folds(data.y, {.count = 3})[0]};
  const auto before = cross_validate_svm(data.x, data.y, {}, folds).predicted;
  data.x(folds[0].test[0], 0) = data.x(folds[0].test[0], 1) = 1e6;
  const auto after = cross_validate_svm(data.x, data.y, {}, folds).predicted;
  for (const auto row : std::span(folds[0].test).subspan(1)) EXPECT_EQ(after[row], before[row]);
}

TEST(SvmTuning, CanBeCancelledAndRefusesBadFolds) {
  const LabelledRows data = overlapping_classes(60, 2, 2, 4);
  const SvmOptions cancel{.progress = [](const SvmProgress&) { return false; }};
  EXPECT_THROW((void)tune_svm(data.x, data.y, cancel, make_folds(data.y, {})), Cancelled);
  EXPECT_THROW((void)tune_svm(data.x, data.y, {}, std::vector<Fold>{{{0, 1}, {60}}}), InvalidInput);
}

}  // namespace
}  // namespace fitlet::testing
