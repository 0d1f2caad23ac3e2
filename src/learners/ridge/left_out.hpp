#pragma once

#include <cstddef>

namespace fitlet::ridge {

/// The sum over i of ((e_i - t c_i) / (d_i - s c_i^2))^2: the leave-one-out error once a feature
/// has joined a model with residuals e and 1 - leverage d. The arrays are aligned, and `size` is
/// padded.
[[nodiscard]] double left_out_error(const double* e, const double* d, const double* c, double t,
                                    double s, std::size_t size);

}  // namespace fitlet::ridge
