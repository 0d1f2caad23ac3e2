#pragma once

#include <functional>
#include <vector>

#include "learners/ridge/batch.hpp"
#include "learners/ridge/estimate.hpp"

namespace fitlet::ridge {

[[nodiscard]] std::vector<double> intercept(const Estimate& estimate);
[[nodiscard]] Matrix predict(const Estimate& estimate, const FeatureRows& x);

// See OnlineRidge. These need the covariance.
[[nodiscard]] std::vector<double> noise_std(const Estimate& estimate);
[[nodiscard]] std::vector<double> leverage(const Estimate& estimate, const FeatureRows& x);
[[nodiscard]] Matrix predict_std(const Estimate& estimate, const FeatureRows& x);

/// The prediction for the high part of the means.
[[nodiscard]] double fit_at_mean_high(const Estimate& estimate, std::size_t output);

/// Calls visit(first, rows, member) for runs of at most `run` rows of x, less the high part
/// of the estimate's means.
/// The context's members run at once.
void visit_centred_rows(
    const Estimate& estimate, const FeatureRows& x, std::size_t run,
    const runtime::Context& context,
    const std::function<void(std::size_t, const linalg::Block&, std::size_t)>& visit);

}  // namespace fitlet::ridge
