#pragma once

#include <cstddef>

#include "fitlet/samples.hpp"

namespace fitlet::linear {

/// Features by scores, row-major, with no alignment or padding.
struct ScoreWeights {
  const double* weights;
  const double* intercept;
  std::size_t features;
  std::size_t scores;
};

/// Write the scores of each row to `out`, one row after another. They return false if a score is
/// not finite, or if a sparse row has an index out of range. Dense rows hold float64 or float32
/// side by side, and the starts of sparse rows must be valid.
bool score_rows(const MatrixView& x, const ScoreWeights& map, double* out);
bool score_rows(const SparseView& x, const ScoreWeights& map, double* out);

}  // namespace fitlet::linear
