#pragma once

#include "learners/linear/design.hpp"
#include "linalg/product.hpp"

// One thread's part of the passes over a Design. x_k is the row that rows[k] names, and vectors
// with a number for each column are aligned and padded as Design::zeros() is.
namespace fitlet::linear {

/// See Design::multiply, add_rows, add_squares and add_projections.
void multiply_run(const Design& x, RowList rows, const double* w, double* out);
void add_run(const Design& x, RowList rows, const double* scales, double* sum);
void add_squared_run(const Design& x, RowList rows, const double* scales, double* sum);
void add_projected_run(const Design& x, RowList rows, const double* scales, const double* w,
                       double* sum);

/// out[k] = |x_k|^2, without the constant.
void squared_norms(const Design& x, RowList rows, double* out);

/// Row k of `out`, which is part of a PaddedMatrix, becomes sqrt(weights[k]) x_k.
void load_weighted(const Design& x, RowList rows, const double* weights, const linalg::Block& out);

/// Adds sign weights[k] x_k x_k' for each k to the lower triangle of `gram`. For sparse rows.
void add_outer_products(const Design& x, RowList rows, const double* weights, double sign,
                        const linalg::Block& gram);

}  // namespace fitlet::linear
