#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "fitlet/embedded/status.hpp"
#include "fitlet/fixed_svm.hpp"
#include "learners/common/one_against_one.hpp"

// One against one, for a solver of the paper's two-class problem: in fixed point, in floating point
// or on the FPGA.
namespace fitlet::fixed {

/// The rows of two classes, in their own order. The lower class has the sign +1.
struct PairRows {
  /// Its decision function.
  std::size_t index = 0;
  std::vector<linalg::RowIndex> rows;
  std::vector<std::int8_t> signs;
};

template <class Value>
struct PairSolution {
  /// y alpha and F, for each row of the pair.
  std::vector<Value> beta;
  std::vector<Value> f;
  Value bias = 0;
  std::uint32_t iterations = 0;
  embedded::Status status = embedded::Status::ok;
  bool overflowed = false;

  bool operator==(const PairSolution&) const = default;
};

/// What a solver of one pair gets from the fit around it.
struct PairBudget {
  double cache_bytes = 0.0;
  /// To be called after each iteration, with the gap. Throws Cancelled.
  std::function<void(double)> tick = [](double /*gap*/) {};
};

/// Throws InvalidInput unless `x` is well formed, and has a label for each row and two classes.
[[nodiscard]] learners::OneAgainstOne problems_in(const Samples& x, std::span<const double> y);

[[nodiscard]] PairRows rows_of(const learners::OneAgainstOne& problems, std::size_t pair_index);

template <class Value>
using PairSolver = std::function<PairSolution<Value>(const PairRows&, const PairBudget&)>;

struct SolvedPairs {
  SvmModel model;
  FixedSvmFaults faults;
};

/// input(row, feature) is that value as the solver sees it.
[[nodiscard]] SolvedPairs solve_pairs(const learners::OneAgainstOne& problems, std::size_t features,
                                      const FixedSvmOptions& options,
                                      const PairSolver<double>& solve,
                                      const std::function<double(std::size_t, std::size_t)>& input);

}  // namespace fitlet::fixed
