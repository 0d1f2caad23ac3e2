#pragma once

#include <span>

#include "learners/svm/formulations.hpp"

namespace fitlet::svm {

/// The intercept of a one-class model, such that at most a share nu of the training rows are
/// outliers. `errors` bounds the rounding in the dual's gradients.
///
/// In exact arithmetic the free support vectors lie on the boundary, and only rows at their upper
/// bound, whose weight is at most nu, lie outside it (Schölkopf et al., "Estimating the Support of
/// a High-Dimensional Distribution", 2001, the nu-property). LIBSVM puts the boundary through the
/// mean of the free vectors, so rounding makes outliers of half of them, and of every copy of
/// those. Here it goes just outside them all, which moves it by about `tol`.
[[nodiscard]] double outlier_threshold(const TrainingSet& set, const Dual& dual,
                                       std::span<const double> errors, bool converged);

}  // namespace fitlet::svm
