#pragma once

#include <cstddef>
#include <optional>

#include "learners/ridge/centred_rows.hpp"

namespace fitlet::ridge {

/// The time of one step for all outputs, in multiply-adds of a large matrix product.
[[nodiscard]] double gradient_step_work(const SparseView& x, std::size_t outputs);

/// The weights for sparse rows, a row for each output, if within `most_steps` their residual proves
/// them right to 1e-9.
[[nodiscard]] std::optional<linalg::PaddedMatrix> solve_by_conjugate_gradients(
    const CentredRows& rows, double alpha, std::size_t most_steps);

}  // namespace fitlet::ridge
