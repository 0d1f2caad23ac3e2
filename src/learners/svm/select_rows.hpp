#pragma once

#include <span>

#include "fitlet/samples.hpp"
#include "learners/svm/coordinates.hpp"

namespace fitlet::svm {

/// A copy of some rows, dense or sparse as `x` is.
[[nodiscard]] SampleMatrix select_rows(const Samples& x, std::span<const Row> rows, int n_jobs = 1);

}  // namespace fitlet::svm
