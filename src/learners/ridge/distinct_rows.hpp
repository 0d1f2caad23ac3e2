#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "learners/ridge/batch.hpp"

namespace fitlet::ridge {

/// Rows with equal features make XX' singular. The first of them, with their total weight and mean
/// target, gives the same model, so the others can have weight 0.
struct DistinctRows {
  /// Returns nothing if no two rows that have weight are equal.
  [[nodiscard]] static std::optional<DistinctRows> of(const Batch& batch);

  /// For each row, the first that has weight and equals it.
  std::vector<std::size_t> firsts;
  Matrix targets;
  std::vector<double> weights;
};

}  // namespace fitlet::ridge
