#pragma once

// Choosing alpha and features by exact leave-one-out error: the mean, over rows and outputs, of
// the row's weight times its squared error under the model fitted to all the other rows. Choosing
// the forgetting by prequential error, under the model of the rows before.

#include <cstddef>
#include <span>
#include <vector>

#include "fitlet/ridge_classifier.hpp"

namespace fitlet {

struct AlphaSearch {
  /// The alphas tried, and the error of each.
  std::vector<double> alphas;
  std::vector<double> errors;
  /// Fitted to all the rows with the first alpha of least error. It can go on learning.
  OnlineRidge model;
};

/// From 1e-3 to 1e5, two to a decade.
[[nodiscard]] std::vector<double> default_alphas();

/// Tries every alpha from one factorisation; a grid wider than 1e8 takes one for each such span.
/// `options.alpha` is ignored. Forgetting, windows and huber are refused.
[[nodiscard]] AlphaSearch choose_alpha(const Samples& x, const MatrixView& y,
                                       std::span<const double> alphas,
                                       const RidgeOptions& options = {},
                                       std::span<const double> weights = {});

/// Tries default_alphas(), and goes on past the end that has the least error for as long as that
/// falls by 0.1% a decade; but not to an alpha so small that rounding would decide the weights.
/// Before it goes up, it leaves out of the errors any row with a cell far outside its column.
[[nodiscard]] AlphaSearch choose_alpha(const Samples& x, const MatrixView& y,
                                       const RidgeOptions& options = {},
                                       std::span<const double> weights = {});

struct ForgettingGrid {
  /// If empty, 1 and then memories 1 / (1 - b) of ..., 20, 10, 5 and 2 rows, up to their number.
  std::vector<double> forgettings{};
  /// Each is tried with each forgetting. If empty, the two are improved in turn from an alpha of 1,
  /// over the powers of ten from 1e-6 to 1e5.
  std::vector<double> alphas{};
};

struct ForgettingSearch {
  /// The options given, with the forgetting and the alpha of least error.
  RidgeOptions options;
  /// The factors tried, and the error of each with that alpha.
  std::vector<double> forgettings;
  std::vector<double> errors;
};

/// Takes one pass over the rows for each pair that it tries. The error is the weighted mean square
/// from the second row on; with huber, the mean size, of which bad targets have a bounded share.
[[nodiscard]] ForgettingSearch choose_forgetting(const Samples& x, const MatrixView& y,
                                                 const ForgettingGrid& grid = {},
                                                 const RidgeOptions& options = {},
                                                 std::span<const double> weights = {});

/// The same for a classifier, by the weighted share of wrong labels.
[[nodiscard]] ForgettingSearch choose_forgetting(const Samples& x, std::span<const int> labels,
                                                 const ForgettingGrid& grid = {},
                                                 const RidgeOptions& options = {},
                                                 std::span<const double> weights = {});

struct FeatureSearch {
  /// In the order picked.
  std::vector<std::size_t> features;
  /// The error after each pick.
  std::vector<double> errors;
};

/// Greedy forward selection of `count` features, in O(count m n l) time and O(mn) memory.
/// Forgetting, windows, huber and random features are refused.
[[nodiscard]] FeatureSearch choose_features(const Samples& x, const MatrixView& y,
                                            std::size_t count, const RidgeOptions& options = {});

}  // namespace fitlet
