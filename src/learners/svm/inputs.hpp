#pragma once

#include <span>
#include <string_view>

#include "fitlet/svm.hpp"

namespace fitlet::svm {

// These throw InvalidInput that names the place and the cause.

void require_valid_options(const SvmOptions& options);
void require_valid_kernel(const Kernel& kernel);

/// Checks shapes, targets and weights. Dense rows are checked later, as they are read.
void require_valid_training_set(const Samples& x, std::span<const double> y,
                                std::span<const double> sample_weight, const SvmOptions& options);

/// The options' kernel, with a number for gamma.
[[nodiscard]] Kernel kernel_for(const Samples& x, const SvmOptions& options,
                                std::span<const double> sample_weight = {});

}  // namespace fitlet::svm
