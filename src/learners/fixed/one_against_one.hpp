#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "fitlet/embedded/status.hpp"
#include "fitlet/fixed_svm.hpp"

// From labels to two-class problems, and from their solutions to a model.
namespace fitlet::fixed {

/// The rows of two classes, in their own order. The lower class has the sign +1.
struct Pair {
  /// Its decision function.
  std::size_t index = 0;
  std::vector<std::size_t> rows;
  std::vector<std::int8_t> signs;
};

template <class Value>
struct Solution {
  /// y alpha and F, for each row of the pair.
  std::vector<Value> beta;
  std::vector<Value> f;
  Value bias = 0;
  std::uint32_t iterations = 0;
  embedded::Status status = embedded::Status::ok;
  bool overflowed = false;

  bool operator==(const Solution&) const = default;
};

/// What a solver of one pair gets from the fit around it.
struct PairContext {
  double cache_bytes = 0.0;
  /// To be called after each iteration, with the gap. Throws Cancelled.
  std::function<void(double)> tick = [](double /*gap*/) {};
};

class OneAgainstOne {
 public:
  /// Throws InvalidInput unless `x` is well formed, and has a label for each row and two classes.
  OneAgainstOne(const Samples& x, std::span<const double> y);

  [[nodiscard]] std::size_t pairs() const { return class_pairs_.size(); }
  [[nodiscard]] Pair pair(std::size_t index) const;

  struct Fitted {
    SvmModel model;
    FixedSvmFaults faults;
  };
  using Solver = std::function<Solution<double>(const Pair&, const PairContext&)>;
  /// `input` gives a feature of a row as the solver sees it.
  [[nodiscard]] Fitted fit(const FixedSvmOptions& options, const Solver& solve,
                           const std::function<double(std::size_t, std::size_t)>& input) const;

 private:
  std::size_t rows_;
  std::size_t features_;
  std::vector<double> classes_;
  std::vector<std::vector<std::size_t>> members_;
  std::vector<std::pair<std::size_t, std::size_t>> class_pairs_;
};

}  // namespace fitlet::fixed
