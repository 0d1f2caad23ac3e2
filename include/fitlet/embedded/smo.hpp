#pragma once

// The paper's SMO for two classes: the first-order pair, and eta = 2.
//
// It keeps beta_i = y_i alpha_i and F_i = y_i - sum_j beta_j K_ij. An iteration takes the row `up`
// with the largest F among those whose beta can rise, and the row `low` with the smallest among
// those whose beta can fall; on a tie, the first. With t = (F_up - F_low) / 2, cut to the box,
//
//     beta_up += t        beta_low -= t        F_i += t K(low, i) - t K(up, i)
//
// Reference: Gomes Filho, Raffo, Strum and Wang, "A General-Purpose Dynamically Reconfigurable
// SVM", 2010.

#include "fixed_format.hpp"
#include "fixed_kernel.h"
#include "status.hpp"

namespace fitlet {
namespace embedded {

/// What Smo needs of its numbers. Beta and the kernel have frac_bits, and F has the guard bits too.
class FixedArithmetic {
 public:
  using Value = int32_t;
  using Wide = int64_t;
  /// A gap below this many last places of F may be nothing but rounding.
  static constexpr Wide noise = 4096;
  static constexpr Value lowest = INT32_MIN;
  static constexpr Value highest = INT32_MAX;

  FixedArithmetic() = default;
  constexpr explicit FixedArithmetic(const FixedFormat& format)
      : guard_bits_(format.resolved().guard_bits),
        product_shift_(format.frac_bits - guard_bits_),
        one_(Value{1} << format.f_frac_bits()),
        largest_(FixedFormat::largest(format.f_bits())) {}

  Value one() const { return one_; }
  Wide step_for(Wide gap) const { return gap >> (guard_bits_ + 1); }
  static Value half(Wide sum) { return static_cast<Value>(sum >> 1); }
  Wide product(Value coefficient, Value kernel) const {
    return fitlet_fixed_product(coefficient, kernel, product_shift_);
  }
  Wide saturate(Wide f) const {
    const Wide capped = f > largest_ ? largest_ : f;
    return capped < -largest_ - 1 ? -largest_ - 1 : capped;
  }

 private:
  int guard_bits_ = 0;
  int product_shift_ = 0;
  Value one_ = 0;
  Wide largest_ = 0;
};

/// The iterations allowed for `rows` rows unless the caller says otherwise.
constexpr uint32_t default_iteration_limit(size_t rows) {
  return uint64_t{rows} < 4000000 ? static_cast<uint32_t>(rows) * 1000 + 1000000 : UINT32_MAX;
}

/// A run has stalled when its gap is down in the noise, and sets no new low for this long.
constexpr uint32_t stall_patience(size_t rows) { return static_cast<uint32_t>(rows) * 16 + 4096; }

template <class Arithmetic>
class Smo {
 public:
  using Value = typename Arithmetic::Value;
  using Wide = typename Arithmetic::Wide;

  struct Problem {
    Arithmetic arithmetic;
    /// C for the rows of each sign.
    Value c_positive;
    Value c_negative;
    /// The run has converged when F_up - F_low is below this.
    Value tolerance;
    /// 0 stands for default_iteration_limit().
    uint32_t iteration_limit;
    size_t rows;
    /// +1 or -1, and both must occur. A row with 0 takes no part, and its kernel values must be 0.
    const int8_t* signs;
    /// The caller's memory, for a value a row each.
    Value* beta;
    Value* f;
  };

  void start(const Problem& problem) {
    for (size_t row = 0; row < problem.rows; ++row) {
      problem.beta[row] = 0;
      problem.f[row] = problem.signs[row] * problem.arithmetic.one();
    }
    resume(problem);
  }

  /// Starts from the problem's beta, which lies in the box and sums to 0, and the F that it gives.
  void resume(const Problem& problem) {
    problem_ = problem;
    least_gap_ = Arithmetic::noise;
    waited_ = iterations_ = 0;
    overflowed_ = false;
    size_t members = 0;
    for (size_t row = 0; row < problem.rows; ++row) members += problem.signs[row] != 0 ? 1 : 0;
    if (problem.iteration_limit == 0) problem_.iteration_limit = default_iteration_limit(members);
    patience_ = stall_patience(members);
    plan_iteration();
  }

  /// Takes one iteration, which status() must allow. kernel.row(i)[j] is K(i, j); two rows are in
  /// use at a time.
  template <class Kernel>
  void iterate(Kernel& kernel) {
    const Arithmetic arithmetic = problem_.arithmetic;
    const auto up = kernel.row(up_);
    const auto low = kernel.row(low_);
    const Value step = step_;
    problem_.beta[up_] = step == room_above(up_) ? top(up_) : problem_.beta[up_] + step;
    problem_.beta[low_] = step == room_below(low_) ? bottom(low_) : problem_.beta[low_] - step;
    Value* const f = problem_.f;
    unsigned saturated = 0;
    for (size_t row = 0, rows = problem_.rows; row < rows; ++row) {
      const Wide exact =
          f[row] + arithmetic.product(step, low[row]) - arithmetic.product(step, up[row]);
      const Wide kept = arithmetic.saturate(exact);
      saturated |= kept != exact ? 1U : 0U;
      f[row] = static_cast<Value>(kept);
    }
    overflowed_ = overflowed_ || saturated != 0;
    ++iterations_;
    plan_iteration();
  }

  /// Running, ok, iteration_limit or stalled.
  Status status() const { return status_; }
  uint32_t iterations() const { return iterations_; }
  /// Whether any F has saturated, after which the result cannot be trusted.
  bool overflowed() const { return overflowed_; }
  Wide gap() const { return Wide{problem_.f[up_]} - problem_.f[low_]; }
  Value bias() const { return Arithmetic::half(Wide{problem_.f[up_]} + problem_.f[low_]); }

 private:
  Value top(size_t row) const { return problem_.signs[row] > 0 ? problem_.c_positive : 0; }
  Value bottom(size_t row) const { return problem_.signs[row] < 0 ? -problem_.c_negative : 0; }
  Value room_above(size_t row) const { return top(row) - problem_.beta[row]; }
  Value room_below(size_t row) const { return problem_.beta[row] - bottom(row); }

  /// Finds the extremes block by block and only then their rows, so that a host can use vectors.
  void select_pair() {
    constexpr size_t block = 32;
    constexpr Value lowest = Arithmetic::lowest;
    constexpr Value highest = Arithmetic::highest;
    const Value* const f = problem_.f;
    const Value* const beta = problem_.beta;
    const int8_t* const signs = problem_.signs;
    const Value ceiling = problem_.c_positive;
    const Value floor = -problem_.c_negative;
    Value most = lowest;
    Value least = highest;
    up_ = low_ = 0;
    for (size_t first = 0; first < problem_.rows; first += block) {
      const size_t end = first + block < problem_.rows ? first + block : problem_.rows;
      Value candidates[2][block];
      for (size_t row = first; row < end; ++row) {
        const Value value = f[row];
        const int8_t sign = signs[row];
        candidates[0][row - first] = beta[row] < (sign > 0 ? ceiling : 0) ? value : lowest;
        candidates[1][row - first] = beta[row] > (sign < 0 ? floor : 0) ? value : highest;
      }
      Value new_most = most;
      Value new_least = least;
      for (size_t row = first; row < end; ++row) {
        const Value rising = candidates[0][row - first];
        const Value falling = candidates[1][row - first];
        new_most = rising > new_most ? rising : new_most;
        new_least = falling < new_least ? falling : new_least;
      }
      if (new_most > most) up_ = first;
      if (new_least < least) low_ = first;
      most = new_most;
      least = new_least;
    }
    while (f[up_] != most || room_above(up_) == 0) ++up_;
    while (f[low_] != least || room_below(low_) == 0) ++low_;
  }

  void plan_iteration() {
    select_pair();
    const Wide now = gap();
    if (now < least_gap_) {
      least_gap_ = now;
      waited_ = 0;
    } else if (least_gap_ < Arithmetic::noise) {
      ++waited_;
    }
    const Value room = room_above(up_) < room_below(low_) ? room_above(up_) : room_below(low_);
    const Wide wanted = problem_.arithmetic.step_for(now);
    step_ = wanted < room ? static_cast<Value>(wanted) : room;
    status_ = now < problem_.tolerance                  ? Status::ok
              : iterations_ == problem_.iteration_limit ? Status::iteration_limit
              : step_ == 0 || waited_ == patience_      ? Status::stalled
                                                        : Status::running;
  }

  Problem problem_{};
  size_t up_ = 0;
  size_t low_ = 0;
  Value step_ = 0;
  Wide least_gap_ = 0;
  uint32_t waited_ = 0;
  uint32_t patience_ = 0;
  uint32_t iterations_ = 0;
  bool overflowed_ = false;
  Status status_ = Status::ok;
};

}  // namespace embedded
}  // namespace fitlet
