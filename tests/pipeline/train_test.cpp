#include "fitlet/train.hpp"

#include <fmt/format.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>

#include "fitlet/evaluate.hpp"
#include "support/scratch.hpp"

namespace fitlet {
namespace {

using testing::refuses;
using testing::Scratch;

/// The class is "wide" just where the width is large, which only a scaler lets a kernel see.
std::string parts_table() {
  std::mt19937_64 random(1);  // NOLINT(bugprone-random-generator-seed)
  std::string text = "width,noise,colour,kind\n";
  for (int row = 0; row < 80; ++row) {
    const bool wide = row % 4 == 0;
    text += fmt::format("{},{},{},{}\n", 1e-3 * (wide ? 9 : 1) + 1e-5 * (row % 7), random() % 1000,
                        row % 3 == 0 ? "red" : "blue", wide ? "wide" : "narrow");
  }
  return text;
}

TEST(Train, TakesEveryLearnerFromATableToAModelThatReadsIt) {
  const Scratch scratch;
  const auto path = scratch.write("parts.csv", parts_table());
  for (const LearnerRecipe& learner :
       std::vector<LearnerRecipe>{RidgeRecipe(), SvmRecipe(), FixedSvmRecipe()}) {
    const Training trained =
        train(path, {learner, Scaling::minmax, Search()}, {.target = {"kind"}});
    trained.model.save(scratch.folder() / "model");
    const Metrics metrics = evaluate(Model::load(scratch.folder() / "model"), path).metrics;
    EXPECT_EQ(metrics.confusion(), (CountTable{{60, 0}, {0, 20}})) << learner.index();
    EXPECT_EQ(metrics.baseline_error(), 0.25);
    EXPECT_EQ(std::ranges::count(trained.facts, Facts::value_type("cv_error", 0.0)), 1);
  }
}

TEST(Train, CountsASearchsErrorsByBalancedClassWeightsForEverySvm) {
  // No feature tells the classes apart, so the plain accuracy is seldom the balanced one.
  std::string text = "x,kind\n";
  for (int row = 0; row < 100; ++row) text += fmt::format("{},{}\n", row % 7, row < 20 ? "a" : "b");
  const Scratch scratch;
  const auto path = scratch.write("rare.csv", text);
  for (const LearnerRecipe& learner :
       std::vector<LearnerRecipe>{SvmRecipe{.options = {.balance_classes = true}},
                                  FixedSvmRecipe{.options = {.balance_classes = true}},
                                  LinearRecipe{.options = {.balance_classes = true}}}) {
    const Facts facts = train(path, {learner, {}, Search{.tune = true}}).facts;
    const auto fact = [&](const char* name) {
      return std::get<double>(std::map<std::string, Fact>(facts.begin(), facts.end()).at(name));
    };
    EXPECT_NEAR(fact("cv_score"), fact("cv_balanced_accuracy"), 1e-12) << learner.index();
    EXPECT_NE(fact("cv_score"), 1 - fact("cv_error")) << learner.index();
  }
}

TEST(Train, RefusesARecipeBeforeReadingAndSpellsOptionsAsKeywords) {
  const auto refused = [](const Recipe& recipe, std::string_view message) {
    return refuses([&] { std::ignore = train("absent.csv", recipe); }, message);
  };
  EXPECT_TRUE(refused({RidgeRecipe{.options = {.forgetting = 2}}}, "forgetting must be from"));
  EXPECT_TRUE(refused({SvmRecipe{.options = {.cache_size = 0}}}, "cache_size must be above 0"));
  EXPECT_TRUE(refused({RidgeRecipe(), {}, Search{.tune = true}}, "alpha=\"auto\""));
}

TEST(Metrics, TheAreaUnderTheCurveIsTheWeightedShareOfPairsInOrder) {
  constexpr std::size_t rows = 60;
  std::mt19937_64 random(2);  // NOLINT(bugprone-random-generator-seed)
  Answers answers{Matrix(rows, 1), Matrix(rows, 1)};
  Matrix y(rows, 1);
  std::vector<double> weights(rows);
  for (std::size_t row = 0; row < rows; ++row) {
    y(row, 0) = static_cast<double>(random() % 2);
    answers.scores(row, 0) = y(row, 0) + static_cast<double>(random() % 5);
    weights[row] = static_cast<double>(random() % 4);
  }
  double in_order = 0;
  double pairs = 0;
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < rows; ++j) {
      const double weight = y(i, 0) > y(j, 0) ? weights[i] * weights[j] : 0;
      const double lead = answers.scores(i, 0) - answers.scores(j, 0);
      in_order += weight * (lead > 0 ? 1 : lead == 0 ? 0.5 : 0);
      pairs += weight;
    }
  }
  Metrics metrics(Task::classify, 1, {0, 1});
  metrics.add(answers, y, weights);
  EXPECT_DOUBLE_EQ(metrics.roc_auc(), in_order / pairs);
}

}  // namespace
}  // namespace fitlet
