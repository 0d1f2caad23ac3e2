#pragma once

#include <vector>

#include "fitlet/scoring_form.hpp"

// A scoring form as the exported code holds and computes it.
namespace fitlet::c_export {

/// A linear map is exported as intercepts + weights (z - centre), about a centre near the data that
/// the target holds exactly. Large features then cancel before they are multiplied.
struct Origin {
  /// `single` says that the target computes in float.
  Origin(const ScoringForm& form, bool single);

  /// Empty for a kernel expansion.
  std::vector<double> centre;
  std::vector<double> intercepts;
};

/// The coefficients in the order in which the exported code reads them: vector by vector.
[[nodiscard]] std::vector<double> coefficients_by_vector(const KernelExpansion& expansion);

/// The scores that the exported code gives rows of unscaled features. This repeats that code's
/// operations in their order, since its rounding is what is to be measured.
[[nodiscard]] Matrix target_scores(const ScoringForm& form, const Scaler& scaler, const Matrix& x,
                                   bool single);

}  // namespace fitlet::c_export
