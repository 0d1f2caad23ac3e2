#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "fitlet/embedded/fixed_svm.hpp"
#include "fitlet/fixed_svm.hpp"
#include "learners/fixed/one_against_one.hpp"

namespace fitlet::fixed {

/// A fit whose data and options have been checked and rounded. The FPGA's driver solves its pairs
/// in its own way.
struct Fit {
  /// Throws InvalidInput.
  Fit(const Samples& x, std::span<const double> y, FixedSvmOptions chosen);

  [[nodiscard]] const std::int32_t* row(std::size_t index) const {
    return &inputs[index * features];
  }

  /// The host's solution.
  [[nodiscard]] Solution<std::int32_t> solve(const Pair& pair, const PairContext& context) const;

  using Solver = std::function<Solution<std::int32_t>(const Pair&, const PairContext&)>;
  [[nodiscard]] FixedPointSvm run(const Solver& solver) const;

  FixedSvmOptions options;
  embedded::FixedSvmSettings settings;
  OneAgainstOne problems;
  std::size_t features;
  std::vector<std::int32_t> inputs;
};

}  // namespace fitlet::fixed
