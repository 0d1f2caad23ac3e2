#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "fitlet/embedded/fixed_svm.hpp"
#include "fitlet/fixed_svm.hpp"
#include "learners/fixed/pair_solver.hpp"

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
  [[nodiscard]] PairSolution<std::int32_t> solve(const PairRows& pair,
                                                 const PairBudget& budget) const;

  [[nodiscard]] FixedPointSvm run(const PairSolver<std::int32_t>& solver) const;

  FixedSvmOptions options;
  embedded::FixedSvmSettings settings;
  learners::OneAgainstOne problems;
  std::vector<std::int32_t> class_c;
  std::size_t features;
  std::vector<std::int32_t> inputs;
};

}  // namespace fitlet::fixed
