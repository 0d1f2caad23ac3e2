#pragma once

#include <span>
#include <vector>

#include "kernel/kernel_space.hpp"

namespace fitlet::kernel {

/// For each of the `targets`, the sum over j of weights[j] K(sources[j], target), in long double.
///
/// It is for the few sums whose terms cancel beyond float64's digits, and takes tens of times as
/// long as KernelMatrix::add_products. A linear kernel's targets are taken less the space's centre.
[[nodiscard]] std::vector<long double> extended_products(const Samples& x, const KernelSpace& space,
                                                         std::span<const RowIndex> sources,
                                                         std::span<const double> weights,
                                                         std::span<const RowIndex> targets,
                                                         const runtime::Context& context);

}  // namespace fitlet::kernel
