#pragma once

#include <cstddef>

#include "linalg/product.hpp"
#include "runtime/context.hpp"

namespace fitlet::linalg {

// Each block is square, part of a PaddedMatrix, and starts on a tile's corner.

/// Replaces the lower triangle of a symmetric A = L L' with M = L^-1, so that A^-1 = M'M, and
/// zeros the rest. Returns false, leaving nonsense, if A is not positive definite as rounded.
[[nodiscard]] bool invert_cholesky(const Block& a, const runtime::Context& context);

/// Inverts a lower triangular matrix in place.
void invert_lower(const Block& lower, const runtime::Context& context);

/// x = L x.
void multiply_lower(const PaddedMatrix& lower, double* x);
/// x = L' x.
void multiply_lower_transposed(const PaddedMatrix& lower, double* x);

/// The same for each row of `rows`.
void multiply_lower(const PaddedMatrix& lower, PaddedMatrix& rows, const runtime::Context& context);
void multiply_lower_transposed(const PaddedMatrix& lower, PaddedMatrix& rows,
                               const runtime::Context& context);

/// The diagonal of M'M, for a lower triangular M.
[[nodiscard]] std::vector<double> column_squares(const PaddedMatrix& lower);

}  // namespace fitlet::linalg
