#pragma once

#include <algorithm>
#include <cstddef>
#include <type_traits>
#include <variant>
#include <vector>

#include "fitlet/model.hpp"
#include "model/contract.hpp"

// Reaches the learner of a model that learns online. Everything here throws InvalidInput for any
// other model.
namespace fitlet::pipeline {

[[noreturn]] void refuse_offline(const Model& model);

/// Calls use(learner).
template <class AnyModel, class Use>
void with_online_learner(AnyModel& model, const Use& use) {
  std::visit(
      [&]<class Kind>(Kind& learner) {
        if constexpr (model::LearnsOnline<std::remove_const_t<Kind>>) {
          if (model.scaler.scaling == Scaling::none) return use(learner);
        }
        refuse_offline(model);
      },
      model.learner);
}

[[nodiscard]] int class_of(double label);

/// Rows::y as the learner takes it.
template <class Kind>
auto targets_for(const Kind& /*learner*/, const Matrix& y) {
  if constexpr (model::NumbersClasses<Kind>) {
    std::vector<int> labels(y.values().size());
    std::ranges::transform(y.values(), labels.begin(), class_of);
    return labels;
  } else {
    return MatrixView(y);
  }
}

/// The regression that holds all that the learner has learned.
[[nodiscard]] const OnlineRidge& regression_of(const Model& model);
void set_regression(Model& model, OnlineRidge regression);

/// Whether the learner multiplies rows' weights by those of their classes, which no Ledger sees.
[[nodiscard]] bool weighs_classes(const Model& model);

/// For each of that regression's outputs, its place in RowSums::targets.
[[nodiscard]] std::vector<std::size_t> targets_of_outputs(const Model& model);

}  // namespace fitlet::pipeline
