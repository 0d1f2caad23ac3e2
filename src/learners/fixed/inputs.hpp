#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "fitlet/embedded/fixed_svm.hpp"
#include "fitlet/fixed_svm.hpp"
#include "learners/common/one_against_one.hpp"

// From the host's numbers to the trainer's integers. These throw InvalidInput.
namespace fitlet::fixed {

/// Checks all but the format, and whether it holds C.
void require_valid_options(const FixedSvmOptions& options);
[[nodiscard]] embedded::FixedSvmSettings settings_for(const FixedSvmOptions& options);

/// What multiplies C for each class.
[[nodiscard]] std::vector<double> class_weights(const FixedSvmOptions& options,
                                                const learners::OneAgainstOne& problems);
/// Each class's C. Refuses one that the format cannot hold.
[[nodiscard]] std::vector<std::int32_t> weighted_cs(const embedded::FixedSvmSettings& settings,
                                                    std::span<const double> weights);

/// Row-major. Refuses an input that the format cannot hold, and names the format that would.
[[nodiscard]] std::vector<std::int32_t> training_inputs(const Samples& x,
                                                        const FixedFormat& format);

}  // namespace fitlet::fixed
