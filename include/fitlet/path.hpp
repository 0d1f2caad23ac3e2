#pragma once

#include "fitlet/matrix.hpp"

namespace fitlet {

/// A model of l outputs and n features along a block of rows. Each matrix has a row for each.
struct RidgePath {
  /// The weights just after the row: n for the first output, then n for the next.
  Matrix coef;
  /// The l intercepts just after the row.
  Matrix intercept;
  /// What was predicted just before the row; NaN if it lacks a feature.
  Matrix predicted;
};

}  // namespace fitlet
