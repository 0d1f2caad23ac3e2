#include "pipeline/online_learner.hpp"

#include <fmt/format.h>

#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "fitlet/error.hpp"

namespace fitlet::pipeline {

void refuse_offline(const Model& model) {
  if (model.learns_online() && model.scaler.scaling == Scaling::none)
    throw InvalidInput("this needs a single ridge model, but the model has one for each group");
  if (model.learns_online()) throw InvalidInput("a model with a scaler cannot learn online");
  throw InvalidInput(
      fmt::format("this needs a ridge model, but the model's learner is {}", model.learner_name()));
}

int class_of(double label) {
  if (label != std::floor(label) || std::fabs(label) > std::numeric_limits<int>::max()) {
    throw InvalidInput(
        fmt::format("this model's classes are whole numbers, and {} is none", label));
  }
  return static_cast<int>(label);
}

const OnlineRidge& regression_of(const Model& model) {
  const OnlineRidge* regression = nullptr;
  with_online_learner(model, [&](const auto& kind) { regression = &model::regression_of(kind); });
  return *regression;
}

void set_regression(Model& model, OnlineRidge regression) {
  with_online_learner(
      model, [&](auto& kind) { kind = model::with_regression(kind, std::move(regression)); });
}

bool weighs_classes(const Model& model) {
  bool weighs = false;
  with_online_learner(model, [&]<class Kind>(const Kind& kind) {
    if constexpr (model::NumbersClasses<Kind>) weighs = kind.class_options().weighs_classes();
  });
  return weighs;
}

std::vector<std::size_t> targets_of_outputs(const Model& model) {
  std::vector<std::size_t> places(regression_of(model).outputs());
  std::iota(places.begin(), places.end(), 0);
  if (model.schema.task != Task::classify || model.schema.labels.empty()) return places;
  const std::vector<double> classes = model.classes();
  return {classes.begin(), classes.end()};
}

}  // namespace fitlet::pipeline
