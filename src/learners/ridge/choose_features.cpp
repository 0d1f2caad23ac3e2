#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "fitlet/error.hpp"
#include "fitlet/ridge_search.hpp"
#include "learners/ridge/engine.hpp"
#include "learners/ridge/left_out.hpp"
#include "linalg/vectors.hpp"
#include "runtime/threads.hpp"

namespace fitlet {
namespace {

using linalg::PaddedMatrix;

/// Forward selection without refitting.
///
/// Let R = I - H turn targets into the residuals of the features taken so far. Taking feature x,
/// with c = R x, makes it R - c c' / (alpha + x'c). Only R's diagonal and its products with the
/// targets and the candidates are kept, so judging a candidate costs O(m).
class GreedySearch {
 public:
  GreedySearch(const ridge::Batch& batch, const RidgeOptions& options)
      : m_(batch.rows()),
        alpha_(options.alpha),
        context_(runtime::Context(options.n_jobs)
                     .for_work(cost_per_value * static_cast<double>(m_ * batch.x.features()))),
        columns_(batch.x.features(), m_),
        residuals_(batch.y.columns(), m_),
        remaining_(runtime::padded(m_), 1.0),
        taken_(batch.x.features()) {
    batch.visit_rows(0, context_.alone(), [&](std::size_t row, const double* x, const double* y) {
      context_.poll();
      for (std::size_t j = 0; j < columns_.rows(); ++j) columns_(j, row) = x[j];
      for (std::size_t o = 0; o < residuals_.rows(); ++o) residuals_(o, row) = y[o];
    });
    if (options.fit_intercept) {
      centre(columns_);
      centre(residuals_);
      std::fill_n(remaining_.begin(), m_, 1.0 - 1.0 / static_cast<double>(m_));
    }
    candidates_ = columns_;
  }

  /// Takes the best feature, and adds it and its error to `search`.
  void take_best(FeatureSearch& search) {
    std::vector<double> errors(columns_.rows(), HUGE_VAL);
    runtime::run_team(context_, [&](std::size_t member) {
      for (std::size_t j = errors.size() * member / context_.threads();
           j < errors.size() * (member + 1) / context_.threads(); ++j) {
        if (taken_[j]) continue;
        context_.poll();
        if (!search.features.empty()) remove_part(search.features.back(), candidates_.row(j));
        errors[j] = error_with(j);
      }
    });
    const auto best = static_cast<std::size_t>(std::ranges::min_element(errors) - errors.begin());
    if (!std::isfinite(errors[best])) {
      throw InvalidInput(
          "with any further feature one row decides its own prediction; raise alpha or select "
          "fewer");
    }
    taken_[best] = true;
    latest_scale_ = scale_of(best);
    for (std::size_t o = 0; o < residuals_.rows(); ++o) remove_part(best, residuals_.row(o));
    for (std::size_t i = 0; i < m_; ++i)
      remaining_[i] -= latest_scale_ * candidates_(best, i) * candidates_(best, i);
    search.features.push_back(best);
    search.errors.push_back(errors[best] / static_cast<double>(m_ * residuals_.rows()));
  }

 private:
  /// Judging a candidate takes as long, for each row, as this many multiply-adds of a product.
  static constexpr double cost_per_value = 32.0;

  void centre(PaddedMatrix& vectors) const {
    const std::vector<double> ones(m_, 1.0);
    for (std::size_t j = 0; j < vectors.rows(); ++j) {
      context_.poll();
      // The second pass takes out what rounding left of the first one's mean.
      for (int pass = 0; pass < 2; ++pass) {
        const double mean = linalg::dot(vectors.row(j), ones.data(), m_) / static_cast<double>(m_);
        linalg::add_scaled(vectors.row(j), -mean, ones.data(), m_);
      }
    }
  }

  [[nodiscard]] double scale_of(std::size_t feature) const {
    return 1.0 / (alpha_ +
                  std::max(0.0, linalg::dot(columns_.row(feature), candidates_.row(feature), m_)));
  }

  /// Turns R v into what it is once `feature`, the latest, is taken.
  void remove_part(std::size_t feature, double* vector) const {
    const double size = latest_scale_ * linalg::dot(columns_.row(feature), vector, m_);
    linalg::add_scaled(vector, -size, candidates_.row(feature), m_);
  }

  [[nodiscard]] double error_with(std::size_t feature) const {
    const double scale = scale_of(feature);
    double error = 0.0;
    for (std::size_t o = 0; o < residuals_.rows(); ++o) {
      const double step = scale * linalg::dot(columns_.row(feature), residuals_.row(o), m_);
      error += ridge::left_out_error(residuals_.row(o), remaining_.data(), candidates_.row(feature),
                                     step, scale, remaining_.size());
    }
    return std::isnan(error) ? HUGE_VAL : error;
  }

  std::size_t m_;
  double alpha_;
  runtime::Context context_;
  /// X', (R X)' and (R Y)'.
  PaddedMatrix columns_;
  PaddedMatrix candidates_;
  PaddedMatrix residuals_;
  /// R's diagonal, padded with ones.
  runtime::AlignedVector<double> remaining_;
  std::vector<bool> taken_;
  double latest_scale_ = 0.0;
};

}  // namespace

FeatureSearch choose_features(const Samples& x, const MatrixView& y, std::size_t count,
                              const RidgeOptions& options) {
  // Two copies of this many values take 8.6 GB.
  constexpr double most_values = 1U << 29U;
  ridge::require_valid_options(options);
  ridge::require_all_rows_count(options, "choose features for");
  ridge::require_selectable(options, x.columns(), count);
  const double values = static_cast<double>(x.rows()) * static_cast<double>(x.columns());
  if (values > most_values) {
    throw InvalidInput(fmt::format(
        "selecting among {} features on {} rows needs {:.3g} GB, past the limit of {:.3g} GB; use "
        "fewer rows, or learn them online and select from the model",
        x.columns(), x.rows(), 16e-9 * values, 16e-9 * most_values));
  }
  const ridge::Batch batch(ridge::FeatureRows(x), y, {});
  ridge::require_rows_to_leave_out(batch);
  GreedySearch greedy(batch, options);
  FeatureSearch search;
  while (search.features.size() < count) greedy.take_best(search);
  return search;
}

}  // namespace fitlet
