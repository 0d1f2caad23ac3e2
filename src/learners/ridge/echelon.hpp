#pragma once

#include <cstddef>
#include <vector>

#include "fitlet/matrix.hpp"
#include "linalg/product.hpp"
#include "runtime/context.hpp"

namespace fitlet::ridge {

/// [Z T] = Q [R G; 0 E], with Q orthogonal and R in row echelon form with positive pivots. R and G
/// depend only on Z'Z and Z'T, so they give no more of the rows away than the covariance does.
struct EchelonFactor {
  /// [R G], with as many rows as Z has rank.
  Matrix rows;
  /// The squared length of each column of E: the part of a target that no weights can fit.
  std::vector<double> unexplained;
};

/// Factors by blocked Householder reflections, in about m^2 n multiply-adds for m rows. `columns`
/// is [Z T]', whose first `features` rows are those of Z'.
[[nodiscard]] EchelonFactor echelon_factor(linalg::PaddedMatrix columns, std::size_t features,
                                           const runtime::Context& context);

}  // namespace fitlet::ridge
