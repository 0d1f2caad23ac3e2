#pragma once

#include <cstddef>

#include "fitlet/samples.hpp"

namespace fitlet::linalg {

/// `count` rows of `x`, from `first` on, with their zeros written out.
[[nodiscard]] Matrix dense_rows(const SparseView& x, std::size_t first, std::size_t count);

/// Makes `x` dense if it is not, and returns it.
Matrix& make_dense(SampleMatrix& x);

}  // namespace fitlet::linalg
