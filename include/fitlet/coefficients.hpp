#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "fitlet/matrix.hpp"
#include "fitlet/model.hpp"

namespace fitlet {

/// A linear model, in the units of its data: any scaler is folded in.
struct Coefficients {
  /// What each score is for: a target, a class, or a pair such as "cat vs dog". It rises towards
  /// that class, or towards the first of the pair. Two classes have one score, for the second.
  std::vector<std::string> scores;
  /// As Schema::feature_names() gives them.
  std::vector<std::string> features;
  /// Scores by features.
  Matrix coef;
  std::vector<double> intercept;
  /// The standard errors of `coef`. Only a ridge regression has them.
  Matrix coef_std{};
  /// Whether `scores` are the keys of groups.
  bool by_group = false;
};

/// Nullopt unless the model is linear in its features.
[[nodiscard]] std::optional<Coefficients> coefficients_of(const Model& model);

/// The numeric columns that vary so little, in their units, that a ridge model's penalty outweighs
/// the rows and holds their weights near 0.
[[nodiscard]] std::vector<std::string> columns_held_by_alpha(const Model& model);

// The posterior of those coefficients: a matrix for each score, with a column for each feature.
// These throw InvalidInput unless the model is a ridge regression without random features.
[[nodiscard]] std::vector<Matrix> covariances_of(const Model& model);
/// A row for each draw.
[[nodiscard]] std::vector<Matrix> draws_of(const Model& model, std::size_t size,
                                           std::uint64_t random_state);

}  // namespace fitlet
