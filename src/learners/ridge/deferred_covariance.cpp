#include "learners/ridge/deferred_covariance.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "learners/ridge/dual_route.hpp"
#include "learners/ridge/echelon.hpp"
#include "learners/ridge/gram_route.hpp"
#include "linalg/vectors.hpp"

namespace fitlet::ridge {
namespace {

Matrix columns_of(const Matrix& matrix, std::size_t first, std::size_t count) {
  Matrix part = Matrix::unset(matrix.rows(), count);
  for (std::size_t row = 0; row < matrix.rows(); ++row)
    std::ranges::copy(matrix.row(row).subspan(first, count), part.row(row).begin());
  return part;
}

}  // namespace

DeferredCovariance::DeferredCovariance(const Batch& batch, const runtime::Context& context)
    : targets_(Matrix::unset(batch.rows(), batch.y.columns())),
      weights_(batch.weights.begin(), batch.weights.end()) {
  const std::vector<double> no_shift(targets_.columns());
  batch.load_targets(
      0, no_shift.data(),
      {targets_.values().data(), targets_.rows(), targets_.columns(), targets_.columns()});
  if (batch.x.sparse() != nullptr) {
    sparse_ = linalg::copy_of(*batch.x.sparse());
    return;
  }
  dense_ = Matrix::unset(batch.rows(), batch.x.features());
  batch.visit_rows(0, context, [&](std::size_t row, const double* x, const double* /*y*/) {
    std::copy_n(x, dense_.columns(), dense_.row(row).begin());
  });
}

DeferredCovariance::DeferredCovariance(const Matrix& factor, std::size_t features)
    : dense_(columns_of(factor, 0, features)),
      targets_(columns_of(factor, features, factor.columns() - features)),
      is_factor_(true) {}

DeferredCovariance::DeferredCovariance(const DeferredCovariance& other, std::size_t new_output)
    : dense_(other.dense_),
      sparse_(other.sparse_),
      targets_(other.targets_.rows(), other.targets_.columns() + 1),
      weights_(other.weights_),
      is_factor_(other.is_factor_) {
  for (std::size_t row = 0; row < targets_.rows(); ++row) {
    for (std::size_t o = 0; o < other.targets_.columns(); ++o)
      targets_(row, o < new_output ? o : o + 1) = other.targets_(row, o);
  }
}

Batch DeferredCovariance::batch() const {
  Batch rows(sparse_ ? FeatureRows(SparseView(*sparse_)) : FeatureRows(dense_), targets_, weights_);
  rows.accepted = true;
  return rows;
}

const Estimate& DeferredCovariance::completed(const Estimate& fitted) const {
  const std::lock_guard lock(mutex_);
  if (completed_) return *completed_;
  Estimate complete(fitted.features(), fitted.outputs(), fitted.options);
  if (is_factor_) complete.options.fit_intercept = false;
  learn_batch(complete, batch());
  for (std::size_t o = 0; is_factor_ && o < fitted.outputs(); ++o) {
    complete.arrays.outputs[o].objective += fitted.arrays.outputs[o].objective;
    complete.arrays.outputs[o].spread = fitted.arrays.outputs[o].spread;
  }
  settle(complete.arrays);
  complete.options = fitted.options;
  keep_predictions(complete, fitted);
  completed_ = std::make_unique<Estimate>(std::move(complete));
  return *completed_;
}

bool DeferredCovariance::stores_factor() const { return !sparse_ || is_wide(batch().x); }

template <class Visit>
void DeferredCovariance::visit_centred(const Estimate& fitted, const Visit& visit) const {
  const std::size_t n = fitted.features();
  const RidgeArrays& arrays = fitted.arrays;
  const Batch rows = batch();
  std::vector<double> z(n + fitted.outputs());
  rows.visit_rows(0, runtime::Context(), [&](std::size_t row, const double* x, const double* y) {
    std::copy_n(y, fitted.outputs(), std::copy_n(x, n, z.begin()));
    if (!is_factor_) {
      for (std::size_t j = 0; j < n; ++j) z[j] = x[j] - arrays.mean_high[j] - arrays.mean_low[j];
      for (std::size_t o = 0; o < fitted.outputs(); ++o)
        z[n + o] = y[o] - arrays.outputs[o].mean_high - arrays.outputs[o].mean_low;
      linalg::scale_vector(z.data(), std::sqrt(rows.weight(row)), z.size());
    }
    visit(row, z);
  });
}

void DeferredCovariance::store_factor(const Estimate& fitted, RidgeState& state) const {
  const std::size_t n = fitted.features();
  const std::size_t l = fitted.outputs();
  if (is_factor_) {
    state.factor = Matrix::unset(dense_.rows(), n + l);
    visit_centred(fitted, [&](std::size_t row, const std::vector<double>& z) {
      std::ranges::copy(z, state.factor.row(row).begin());
    });
    return;
  }
  const std::size_t m = targets_.rows();
  PaddedMatrix columns(n + l, m);
  visit_centred(fitted, [&](std::size_t row, const std::vector<double>& z) {
    for (std::size_t j = 0; j < n + l; ++j) columns(j, row) = z[j];
  });
  for (std::size_t o = 0; o < l; ++o)
    state.sums(1, o) = linalg::dot(columns.row(n + o), columns.row(n + o), m);
  EchelonFactor factor =
      echelon_factor(std::move(columns), n, runtime::Context(fitted.options.n_jobs));
  std::ranges::copy(factor.unexplained, state.sums.row(0).begin());
  state.factor = std::move(factor.rows);
  // An empty factor would mean that the model cannot go on.
  if (state.factor.rows() == 0) state.factor.resize_rows(1);
}

std::vector<double> DeferredCovariance::squares(const Estimate& fitted) const {
  std::vector<double> sums(fitted.features());
  visit_centred(fitted, [&](std::size_t /*row*/, const std::vector<double>& z) {
    for (std::size_t j = 0; j < sums.size(); ++j) sums[j] += z[j] * z[j];
  });
  return sums;
}

void keep_predictions(Estimate& complete, const Estimate& fitted) {
  complete.arrays.weights = fitted.arrays.weights;
  complete.arrays.mean_high = fitted.arrays.mean_high;
  complete.arrays.mean_low = fitted.arrays.mean_low;
  for (std::size_t o = 0; o < fitted.outputs(); ++o) {
    complete.arrays.outputs[o].mean_high = fitted.arrays.outputs[o].mean_high;
    complete.arrays.outputs[o].mean_low = fitted.arrays.outputs[o].mean_low;
  }
  complete.weight_sum = fitted.weight_sum;
  complete.rows_seen = fitted.rows_seen;
}

}  // namespace fitlet::ridge
