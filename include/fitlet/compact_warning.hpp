#pragma once

#include <span>
#include <string>

#include "fitlet/compact.hpp"

namespace fitlet {

/// A model in integers has one grid for all rows and centres, which cannot serve both the bulk of a
/// feature and a very long tail. If that costs `fitted` much accuracy on its training rows, this
/// says how much and what to do; otherwise it is empty. Long tails cost it a small fit.
[[nodiscard]] std::string rounding_warning(const CompactSvm& fitted, const Samples& x,
                                           std::span<const double> y,
                                           std::span<const double> sample_weight = {});

}  // namespace fitlet
