#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace fitlet {

/// The rows that one round of cross-validation learns from, and those that it is scored on.
struct Fold {
  std::vector<std::uint32_t> train;
  std::vector<std::uint32_t> test;
};

struct FoldOptions {
  /// From 2 to the number of rows.
  std::size_t count = 5;
  /// Gives each fold the same share of each value of `y`.
  bool stratify = true;
  /// Without it, each fold takes a run of each class, as scikit-learn's StratifiedKFold does.
  bool shuffle = true;
  std::uint64_t random_state = 0;
};

/// Folds whose test rows cover each row once, apart from rows of weight 0, which are in none.
/// Throws InvalidInput.
[[nodiscard]] std::vector<Fold> make_folds(std::span<const double> y, const FoldOptions& options,
                                           std::span<const double> weights = {});

}  // namespace fitlet
