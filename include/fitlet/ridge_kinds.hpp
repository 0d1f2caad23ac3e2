#pragma once

// Lets one template serve all three kinds of ridge learner.

#include <concepts>
#include <utility>

#include "fitlet/ridge_classifier.hpp"

namespace fitlet::ridge {

template <class Kind>
concept RidgeKind = std::same_as<Kind, OnlineRidge> || std::same_as<Kind, OnlineRidgeClassifier> ||
                    std::same_as<Kind, OnlineRidgeMultiLabel>;

inline const OnlineRidge& regression_of(const OnlineRidge& kind) { return kind; }
inline const OnlineRidge& regression_of(const OnlineRidgeClassifier& kind) {
  return kind.indicators();
}
inline const OnlineRidge& regression_of(const OnlineRidgeMultiLabel& kind) { return kind.scores(); }

/// A learner of the same kind and classes, around another regression.
template <RidgeKind Kind>
Kind with_regression(const Kind& kind, OnlineRidge regression) {
  if constexpr (std::same_as<Kind, OnlineRidgeClassifier>) {
    return {std::move(regression), kind.classes(), kind.class_options(), kind.calibration()};
  } else {
    return Kind(std::move(regression));
  }
}

/// The same for a regression on fewer features. Its scores differ, so a calibration starts afresh.
template <RidgeKind Kind>
Kind with_selection(const Kind& kind, OnlineRidge selected) {
  if constexpr (std::same_as<Kind, OnlineRidgeClassifier>) {
    return {std::move(selected), kind.classes(), kind.class_options()};
  } else {
    return Kind(std::move(selected));
  }
}

}  // namespace fitlet::ridge
