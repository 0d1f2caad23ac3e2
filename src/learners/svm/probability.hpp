#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "learners/common/sigmoid.hpp"
#include "learners/svm/formulations.hpp"

namespace fitlet::svm {

using learners::probability_folds;
using learners::Sigmoid;

inline constexpr std::size_t density_mark_count = 10;

/// Platt's sigmoid for a pair of classes, from cross-validated decision values.
[[nodiscard]] Sigmoid fit_sigmoid(const TrainingSet& set, const Problem& problem,
                                  const Solution& solution, std::uint64_t seed,
                                  Workspace& workspace);

/// The scale of a Laplace distribution of cross-validated residuals.
[[nodiscard]] double fit_residual_scale(const TrainingSet& set, const Problem& problem,
                                        const Solution& solution, Workspace& workspace);

/// Decision values that split the outliers, and the inliers, into five equal parts each. Empty if
/// there are fewer than five of either.
[[nodiscard]] std::vector<double> fit_density_marks(const TrainingSet& set, const Problem& problem,
                                                    const Solution& solution, Workspace& workspace);

/// Writes the probabilities of a classifier's classes, or of inlier and outlier, for one row.
void probabilities_from(const SvmModel& model, std::span<const double> decisions,
                        std::span<double> out, std::vector<double>& scratch);

}  // namespace fitlet::svm
