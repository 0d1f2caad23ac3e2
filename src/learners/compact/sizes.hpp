#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "learners/compact/training_set.hpp"

namespace fitlet::compact {

/// The models that the options allow for some rows. A metric is named by the dimensions that it
/// projects to, or by 0 if it only scales each feature.
class Sizes {
 public:
  /// Throws InvalidInput if no model fits in the options' bytes.
  Sizes(const TrainingSet& set, const CompactOptions& options);

  /// Those worth a trial, the likeliest first.
  [[nodiscard]] const std::vector<std::size_t>& metrics() const { return metrics_; }
  [[nodiscard]] std::size_t most_centers(std::size_t metric) const;

  [[nodiscard]] Shape shape(std::size_t metric, std::size_t centers) const;
  /// Empty without a budget.
  [[nodiscard]] std::optional<CompactShape> integer_shape(std::size_t metric,
                                                          std::size_t centers) const;

 private:
  [[nodiscard]] bool fits(std::size_t metric, std::size_t centers) const;

  const TrainingSet& set_;
  const CompactOptions& options_;
  std::size_t offset_bytes_ = 0;
  std::vector<std::size_t> metrics_;
};

}  // namespace fitlet::compact
