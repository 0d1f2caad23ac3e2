#pragma once

#include <span>

#include "fitlet/kernel.hpp"
#include "fitlet/samples.hpp"
#include "runtime/context.hpp"

namespace fitlet::kernel {

/// The number that `gamma` stands for on these rows. `sample_weight` may be empty.
[[nodiscard]] double gamma_for(const Samples& x, KernelType type, Gamma gamma,
                               std::span<const double> sample_weight,
                               const runtime::Context& context);

}  // namespace fitlet::kernel
