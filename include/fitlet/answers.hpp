#pragma once

#include <cstdint>

#include "fitlet/matrix.hpp"

namespace fitlet {

/// What a model is asked for, beside its predictions.
struct Asked {
  bool scores = false;
  bool probabilities = false;
  bool deviations = false;
  bool leverages = false;
};

/// What a model says of some rows. A matrix that was not asked for has no rows.
struct Answers {
  /// Rows by outputs. NaN where a grouped model does not know the key.
  Matrix predicted{};
  /// As scikit-learn's decision_function. With two classes there is one column, which is positive
  /// for the second; otherwise one for each class or label; for outliers one, positive for inliers.
  Matrix scores{};
  /// Rows by classes.
  Matrix probabilities{};
  /// The inputs that a fixed-point learner clamped to its range.
  std::uint64_t clamped = 0;
  /// Rows by outputs: the standard deviation of a new target.
  Matrix deviations{};
  /// One column; see OnlineRidge::leverage().
  Matrix leverages{};
};

}  // namespace fitlet
