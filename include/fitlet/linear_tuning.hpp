#pragma once

#include <span>
#include <string>
#include <vector>

#include "fitlet/linear.hpp"
#include "fitlet/svm_tuning.hpp"
#include "fitlet/train.hpp"

namespace fitlet {

/// Cross-validates a linear SVM at each of `Cs`. In each fold, a fit goes on from the one with the
/// next smaller C, and meets the same stopping rule as a fit of its own would. The scaler is fitted
/// on each fold's training rows alone. The result's grid has the one gamma 0.
///
/// No `Cs` stands for eight values a factor 4 apart, from natural_c() / 256.
/// Throws InvalidInput and Cancelled.
[[nodiscard]] SvmTuning tune_linear(const Samples& x, std::span<const double> y,
                                    const LinearOptions& options, std::span<const Fold> folds,
                                    std::vector<double> Cs = {},
                                    Scaling scaling = Scaling::standard,
                                    const ValidationOptions& validation = {});

/// The C that gives the same fit, in the targets' unit, as C = 1 gives on targets of spread 1.
/// It is 1 for classes.
[[nodiscard]] double natural_c(const LinearOptions& options, const Samples& x,
                               std::span<const double> y,
                               std::span<const double> sample_weight = {});

/// How many of their spreads the mean of the targets is from 0. With that `intercept_scaling`, such
/// an intercept is penalised like a weight of one spread.
[[nodiscard]] double spreads_from_zero(const Samples& x, std::span<const double> y,
                                       std::span<const double> sample_weight = {});

/// The recipe's options, with its loss, and with numbers for `scale_c` and `scale_intercept`.
/// Without a loss, `y` counts as amounts.
[[nodiscard]] LinearOptions resolve(const LinearRecipe& recipe, const Samples& x,
                                    std::span<const double> y,
                                    std::span<const double> sample_weight = {});

/// Says so if options that do not suit the targets' unit or origin have left a regression nearly
/// constant, no better than a constant, or far off their centre. Otherwise it is empty.
[[nodiscard]] std::string poor_scale_warning(const LinearModel& model, const Samples& x,
                                             std::span<const double> y,
                                             const LinearOptions& options,
                                             std::span<const double> sample_weight = {});

}  // namespace fitlet
