#pragma once

#include "fitlet/matrix.hpp"
#include "linalg/product.hpp"

namespace fitlet::linalg {

/// x -> offsets + W (x - shift). The shift and each row of W are aligned and padded with zeros.
struct LinearMap {
  const double* weights;
  const double* shift;
  const double* offsets;
};

/// Whether linear_outputs can take `x`: floating point, with its rows or its columns contiguous.
[[nodiscard]] bool reads_in_place(const MatrixView& x);

/// Maps each row of `x` to a row of `out`, in one pass over `x`. Returns false if a value may be
/// invalid.
bool linear_outputs(const MatrixView& x, const LinearMap& map, const Block& out);

}  // namespace fitlet::linalg
