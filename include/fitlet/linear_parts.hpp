#pragma once

#include <cstddef>
#include <functional>
#include <span>
#include <vector>

#include "fitlet/linear.hpp"

// A linear SVM with a squared loss, on rows that lie in several places. The fit asks questions,
// which are lists of numbers, and whose answers are sums over the rows; each part answers for its
// own rows, and keeps no state. So any transport will do, and a part that is lost can simply be
// asked again.

namespace fitlet {

/// The answer of one part, which has at least one row. `classes` are those of all parts, in
/// increasing order; none for a regression. Throws InvalidInput and Cancelled.
[[nodiscard]] std::vector<double> answer_linear(std::span<const double> question, const Samples& x,
                                                std::span<const double> y,
                                                std::span<const double> classes,
                                                const LinearOptions& options,
                                                std::span<const double> sample_weight = {});

/// The sum of all parts' answers.
using AskParts = std::function<std::vector<double>(std::span<const double> question)>;

/// fit_linear() on all the parts' rows, to the same duality gap, by Newton's method. It asks about
/// ten questions a score, or some hundreds if there are over 1000 features.
/// The model's extents are left empty; linear_extents() gives them.
///
/// The loss must be squared, and the options must have no `probability` or `balance_classes`.
[[nodiscard]] LinearModel fit_linear_in_parts(const AskParts& ask, std::size_t features,
                                              std::span<const double> classes,
                                              const LinearOptions& options);

/// LinearModel::extents for `weights`, from some of the training rows.
[[nodiscard]] Matrix linear_extents(const Samples& x, const MatrixView& weights);

}  // namespace fitlet
