#pragma once

// Adapting a compact model with its centres fixed. Online ridge learns, from a row's kernel values,
// what the trained scores lack for that row. The host's CompactSvm::partial_fit() does the same.
// Both give a wild target a small weight.

#include "online_ridge.hpp"

namespace fitlet {
namespace embedded {

/// A row's class should lead each other one by this much, as a row that training has fitted does.
/// With less, mistakes are mended only just; with more, sound scores are rewritten.
constexpr double wanted_margin = 6;
/// The ridge penalty. With more, it adapts slowly; with less, a few rows upset the far scores.
constexpr double correction_alpha = 0.01;
/// The same for a regression, which would otherwise learn the noise of its first rows.
constexpr double regression_correction_alpha = 0.3;
/// A target is wild if it is missed by this many usual errors. With less, a drift in a few of the
/// rows is followed slowly; with more, a wild target moves the model further.
constexpr double wild_target_errors = 10;

/// Replaces a row's scores by what they lack for its class. A single score is the second class's.
template <class Real>
void to_shortfall(Span<Real> scores, size_t label) {
  constexpr auto margin = Real(wanted_margin);
  if (scores.size() == 1) {
    const Real sign = label == 0 ? -1 : 1;
    scores[0] = sign * greater(Real(0), margin - sign * scores[0]);
    return;
  }
  // The row's class rises by half the largest shortfall, and each rival falls by the rest of its.
  const Real bar = scores[label] - margin;
  Real rise = 0;
  for (size_t k = 0; k < scores.size(); ++k) {
    if (k != label) rise = greater(rise, (scores[k] - bar) / 2);
  }
  for (Real& score : scores) score = lesser(Real(0), bar + rise - score);
  scores[label] = rise;
}

/// Each call takes a row's kernel values and its trained scores, as an exported model gives them.
/// It takes about Centers^2 / 2 numbers of RAM.
template <class Real, size_t Centers, size_t Scores>
class LastLayer {
 public:
  using Ridge = OnlineRidge<Real, Centers, Scores>;
  using Kernels = typename Ridge::Inputs;

  Status start(Real forgetting = 1) {
    return ridge_.start(RidgeSettings<Real>::of(Real(correction_alpha), false, forgetting));
  }

  /// `usual_error` is roughly what the trained model misses a target by, such as its test RMSE. The
  /// correction has an intercept, since the targets may all move by far more than the kernels could
  /// make up.
  Status start_regression(Real usual_error, Real forgetting = 1) {
    if (!is_within(usual_error, largest_ridge_value<Real>()) || usual_error <= 0)
      return Status::bad_option;
    usual_error_ = median_error_ = usual_error;
    return ridge_.start(
        RidgeSettings<Real>::of(Real(regression_correction_alpha), true, forgetting));
  }

  Status learn_class(Kernels kernels, typename Ridge::Targets trained, size_t label,
                     Real weight = 1) {
    if (label >= greater<size_t>(Scores, 2)) return Status::bad_labels;
    Real shortfall[Scores];
    for (size_t k = 0; k < Scores; ++k) {
      if (!is_finite(trained[k])) return Status::bad_input;
      shortfall[k] = trained[k];
    }
    to_shortfall<Real>(shortfall, label);
    return ridge_.learn_one(kernels, shortfall, weight);
  }

  /// A wild target is learned as if it lay at the bound, and the further beyond that it lies, the
  /// less it weighs. So a glitch hardly counts, even in the first row, and a real change gets in.
  Status learn_value(Kernels kernels, Real trained, Real target, Real weight = 1) {
    if (size_bits(usual_error_) == 0) return Status::bad_option;
    Real learned[1];
    ridge_.predict_one(kernels, learned);
    const Real miss = target - trained - learned[0];
    if (!is_finite(trained) || !is_finite(target) || !is_finite(miss)) return Status::bad_input;
    const Real error = greater(miss, -miss);
    const Real bound = Real(wild_target_errors) * median_error_;
    const Real share = error > bound ? bound / error : 1;
    const Real shortfall[] = {error > bound ? learned[0] + share * miss : target - trained};
    const Status status = ridge_.learn_one(kernels, shortfall, share * weight);
    if (status != Status::ok) return status;
    const Real step = error > median_error_ ? median_step : 1 / median_step;
    median_error_ = greater(usual_error_, median_error_ * step);
    return status;
  }

  /// Adds what it has learned to the trained `scores`, and returns the class that they then give.
  size_t correct(Kernels kernels, SizedSpan<Real, Scores> scores) const {
    Real correction[Scores];
    ridge_.predict_one(kernels, correction);
    size_t best = 0;
    for (size_t k = 0; k < Scores; ++k) {
      scores[k] += correction[k];
      if (scores[k] > scores[best]) best = k;
    }
    return Scores == 1 && scores[0] > 0 ? 1 : best;
  }

  /// To save and load. Start a regression before loading it, as its errors are not saved.
  Ridge& ridge() { return ridge_; }

 private:
  /// The estimate of the errors' median moves by this factor a row. With more, a short fault of the
  /// sensor passes for a change; with less, a real change is followed more slowly.
  static constexpr Real median_step = Real(1.03);

  Ridge ridge_;
  Real usual_error_ = 0;
  Real median_error_ = 0;
};

}  // namespace embedded
}  // namespace fitlet
