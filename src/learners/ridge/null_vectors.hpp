#pragma once

#include "learners/ridge/estimate.hpp"

namespace fitlet::ridge {

/// The largest variance inflation factor of a column on those before it; at least 1.
[[nodiscard]] double largest_inflation(const RidgeArrays& arrays);

/// Exact weights have no part along a null vector of the rows, and neither has a later column of U.
/// The careful sweep adds none for a row of data. But another model's equations mix the penalty
/// into their data, where rounding loses it, and the first few rows of features that differ greatly
/// in scale leave such parts too. This removes them, wherever rounding can account for them.
///
/// It takes O(n^2) for each null vector, and O(n) if there is none.
void project_out_null_vectors(Estimate& estimate);

}  // namespace fitlet::ridge
