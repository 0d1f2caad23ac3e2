#pragma once

#include "fitlet/svm.hpp"

namespace fitlet::svm {

/// SvmPredictor::coef() of a valid model: w = sum_i coef_i x_i for each decision function. Throws
/// InvalidInput unless the kernel is linear.
[[nodiscard]] SampleMatrix linear_coef(const SvmModel& model);

}  // namespace fitlet::svm
