#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <string_view>
#include <vector>

#include "fitlet/model.hpp"

namespace fitlet::c_export {

/// A floating-point learner as the tables that the exported code reads.
struct RealForm {
  /// With a kernel, the scores are sums over its support vectors. Without, they are
  /// intercepts + weights (z - centre), where z is the features or their random `map`.
  const SvmModel* svm = nullptr;
  const RandomFeatures* map = nullptr;
  Matrix weights{};
  std::vector<double> centre{};
  std::vector<double> intercepts{};

  /// The template that picks a class from the scores, for a classifier.
  std::string_view decider{};
  /// Scaled features to try the export on, and the host's scores for such rows.
  Matrix probes{};
  std::function<Matrix(const Matrix&)> host_scores{};
};

/// The regression inside a ridge learner; null for another kind.
[[nodiscard]] const OnlineRidge* ridge_in(const Learner& learner);

/// It refers to `learner`, which is no FixedPointSvm. Throws InvalidInput.
[[nodiscard]] RealForm real_form_of(const Learner& learner, bool single);

/// Where each class's support vectors end. A model with one decision function is laid out as two
/// classes, of which the second has none.
[[nodiscard]] std::vector<std::int64_t> group_ends(const SvmModel& model);
/// The coefficients, support vector by support vector.
[[nodiscard]] std::vector<double> coefficients_by_vector(const SvmModel& model);

/// The scores that the exported code gives rows of unscaled features, in float if `single`.
[[nodiscard]] Matrix target_scores(const RealForm& form, const Scaler& scaler, const Matrix& x,
                                   bool single);

}  // namespace fitlet::c_export
