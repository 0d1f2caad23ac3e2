#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "learners/ridge/batch.hpp"
#include "learners/ridge/estimate.hpp"
#include "linalg/sparse_layouts.hpp"

namespace fitlet::ridge {

/// What a fit that found only weights and means keeps, so that it can build its covariance later.
///
/// At first that is a copy of its rows, which is all that the fit pays for. The rows never leave
/// memory: a stored model holds their echelon factor, or the covariance itself.
///
/// Copies of a model share one of these. Its methods take that model's estimate as `fitted`.
class DeferredCovariance {
 public:
  DeferredCovariance(const Batch& batch, const runtime::Context& context);
  /// From RidgeState::factor, whose first columns are those of the features.
  DeferredCovariance(const Matrix& factor, std::size_t features);
  /// A copy with one more output, of zeros.
  DeferredCovariance(const DeferredCovariance& other, std::size_t new_output);

  /// `fitted` with its covariance. It is built once, when first asked for by any thread.
  [[nodiscard]] const Estimate& completed(const Estimate& fitted) const;

  /// Whether the factor is the smaller thing to store, and not the covariance.
  [[nodiscard]] bool stores_factor() const;
  /// Sets state.factor and state.sums.
  void store_factor(const Estimate& fitted, RidgeState& state) const;

  /// Each feature's weighted sum of squares about its mean.
  [[nodiscard]] std::vector<double> squares(const Estimate& fitted) const;

 private:
  [[nodiscard]] Batch batch() const;
  /// Calls visit(row, z) with the features and targets of each row, centred and times the root of
  /// the row's weight.
  template <class Visit>
  void visit_centred(const Estimate& fitted, const Visit& visit) const;

  /// The features are in one of these two.
  Matrix dense_;
  std::optional<linalg::SparseRows> sparse_;
  Matrix targets_;
  std::vector<double> weights_;
  /// Whether these are the rows of a factor, which are centred and weighted already.
  bool is_factor_ = false;

  mutable std::unique_ptr<Estimate> completed_;
  mutable std::mutex mutex_;
};

/// Gives `complete`, which has learned the same rows, the weights and means of `fitted`, so that
/// predictions do not change by a bit.
void keep_predictions(Estimate& complete, const Estimate& fitted);

}  // namespace fitlet::ridge
