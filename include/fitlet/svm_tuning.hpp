#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "fitlet/folds.hpp"
#include "fitlet/scaler.hpp"
#include "fitlet/svm.hpp"
#include "fitlet/validation.hpp"

// Cross-validation of SVMs. The scaler is fitted on each fold's training rows alone. The options'
// progress callback counts fits as its problems. These throw InvalidInput and Cancelled.

namespace fitlet {

struct SvmValidation : ValidationScore {
  /// What each row was predicted to be when it was a test row; NaN if it never was.
  std::vector<double> predicted;
  /// That of a fit that stopped short, if any did.
  std::string warning;
};

[[nodiscard]] SvmValidation cross_validate_svm(const Samples& x, std::span<const double> y,
                                               const SvmOptions& options,
                                               std::span<const Fold> folds,
                                               Scaling scaling = Scaling::standard,
                                               const ValidationOptions& validation = {});

/// The settings to try. An empty list stands for six values a factor 4 apart: C from 1/4, times
/// the targets' spread for regression, and gamma from 1/64 of what suits the rows'
/// spread. If the formulation or the kernel has no use for one, that is only the options' own
/// value.
struct SvmGrid {
  std::vector<double> C{};
  std::vector<double> gamma{};
};

struct SvmTuning {
  SvmGrid grid;
  /// For each C, for each gamma.
  std::vector<ValidationScore> scores{};
  /// The first of `scores` that is highest.
  std::size_t best = 0;
  /// The `tol` to fit with, once best_c() has taken the place of `scale_c`.
  double tol = 0.0;
  /// That of a fit that stopped short, if any did.
  std::string warning{};

  [[nodiscard]] double best_c() const { return grid.C[best / grid.gamma.size()]; }
  [[nodiscard]] double best_gamma() const { return grid.gamma[best % grid.gamma.size()]; }
  /// Whether the best C or gamma is the least or the greatest of three or more.
  [[nodiscard]] bool best_is_on_edge() const;
};

/// Cross-validates each setting of the grid. Each fit starts from the one
/// with the next smaller C and meets the same stopping rule as a fit of its own would. Where kernel
/// values are costly and fit the cache, a fold computes its distances once for all settings.
[[nodiscard]] SvmTuning tune_svm(const Samples& x, std::span<const double> y,
                                 const SvmOptions& options, std::span<const Fold> folds,
                                 const SvmGrid& grid = {}, Scaling scaling = Scaling::standard,
                                 const ValidationOptions& validation = {});

}  // namespace fitlet
