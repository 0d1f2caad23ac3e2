#include "learners/ridge/dual_window.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/vectors.hpp"

namespace fitlet::ridge {
namespace {

// A solve is off by about epsilon times the largest G_ii / R_ii^2, and a round of refinement
// multiplies the error by that again. Higher limits cost digits, and lower ones time.
constexpr double window_inflation_to_refine = 1e3;
constexpr double window_inflation_to_refine_twice = 1e7;
constexpr double window_inflation_to_give_up = 1e10;

/// The terms of Z'a may be this many times their sum. They are far larger where rows repeat with
/// different targets, and no refinement sees that rounding. A lower limit refits more often.
constexpr double most_cancellation = 1e6;

/// The targets' origin may be this many times their size. They lose that many digits to it, and a
/// lower limit refits more often.
constexpr double most_origin_ratio = 1e4;

}  // namespace

DualWindow::DualWindow(const KeptRows& rows, Estimate& estimate)
    : size_(rows.size()),
      features_(estimate.features()),
      alpha_(estimate.options.alpha),
      origin_(features_ + estimate.outputs()),
      rows_(size_, origin_.size()),
      roots_(size_),
      magnitudes_(size_),
      factor_(size_, size_),
      along_intercept_(size_),
      dual_(size_),
      change_(size_),
      offsets_(origin_.size()) {
  const std::size_t n = features_;
  double weight_sum = 0.0;
  for (std::size_t age = 0; estimate.options.fit_intercept && age < size_; ++age) {
    const RowView row = rows.at(age);
    if (row.weight == 0.0) continue;
    weight_sum += row.weight;
    const double step = row.weight / weight_sum;
    for (std::size_t j = 0; j < n; ++j) origin_[j] += step * (row.x[j] - origin_[j]);
    for (std::size_t o = 0; o < estimate.outputs(); ++o)
      origin_[n + o] += step * (row.y[o] - origin_[n + o]);
  }
  estimate.arrays.information.assign(estimate.arrays.width, 0.0);
  double* const information = estimate.arrays.information.data();
  for (std::size_t age = 0; age < size_; ++age) {
    const RowView row = rows.at(age);
    for (std::size_t j = 0; j < n; ++j)
      information[j] += row.weight * (row.x[j] - origin_[j]) * (row.x[j] - origin_[j]);
  }
  for (std::size_t j = 0; j < n; ++j) {
    // This makes the eigenvalue along s the mean of the others.
    if (weight_sum > 0.0) lift_ += information[j] / (weight_sum * static_cast<double>(size_));
    information[j] += alpha_;
  }
}

std::optional<DualWindow> DualWindow::fit(const KeptRows& rows, Estimate& estimate) {
  const runtime::Context context;
  DualWindow window(rows, estimate);
  for (std::size_t age = 0; age < rows.size(); ++age) {
    context.poll();
    if (!window.append(rows.at(age), age)) return std::nullopt;
  }
  if (!window.write_model(estimate)) return std::nullopt;
  return window;
}

bool DualWindow::slide(const RowView& row, Estimate& estimate) {
  // Once every row is new, the origin may lie far from them.
  if (++slides_ > size_) return false;
  remove_oldest();
  return append(row, size_ - 1) && write_model(estimate);
}

void DualWindow::forward_substitute(double* vector, std::size_t count) const {
  for (std::size_t i = 0; i < count; ++i) {
    vector[i] /= factor_(i, i);
    linalg::add_scaled(vector + i + 1, -vector[i], factor_.row(i) + i + 1, count - i - 1);
  }
}

void DualWindow::solve(double* vector) const {
  forward_substitute(vector, size_);
  for (std::size_t i = size_; i-- > 0;) {
    const double known = linalg::dot(factor_.row(i) + i + 1, vector + i + 1, size_ - i - 1);
    vector[i] = (vector[i] - known) / factor_(i, i);
  }
}

bool DualWindow::append(const RowView& row, std::size_t age) {
  const std::size_t n = features_;
  const double root = roots_[slot(age)] = std::sqrt(row.weight);
  double* const z = rows_.row(slot(age));
  for (std::size_t j = 0; j < n; ++j) z[j] = root * (row.x[j] - origin_[j]);
  for (std::size_t j = n; j < origin_.size(); ++j) z[j] = root * (row.y[j - n] - origin_[j]);
  double* const column = change_.data();
  for (std::size_t i = 0; i <= age; ++i)
    column[i] = linalg::dot(rows_.row(slot(i)), z, n) + lift_ * roots_[slot(i)] * root;
  magnitudes_[slot(age)] = column[age] + alpha_;
  forward_substitute(column, age);
  const double pivot = magnitudes_[slot(age)] - linalg::dot(column, column, age);
  if (!(pivot > 0.0)) return false;
  column[age] = std::sqrt(pivot);
  for (std::size_t i = 0; i <= age; ++i) factor_(i, age) = column[i];
  return true;
}

void DualWindow::remove_oldest() {
  // Without its first column R has one row too many, which Givens rotations fold into the others.
  double* __restrict const extra = change_.data();
  std::copy_n(factor_.row(0), size_, extra);
  for (std::size_t i = 1; i < size_; ++i) {
    const double* __restrict const from = factor_.row(i);
    double* __restrict const to = factor_.row(i - 1);
    const double length = std::sqrt(from[i] * from[i] + extra[i] * extra[i]);
    const double cosine = from[i] / length;
    const double sine = extra[i] / length;
    for (std::size_t k = i; k < size_; ++k) {
      to[k - 1] = cosine * from[k] + sine * extra[k];
      extra[k] = cosine * extra[k] - sine * from[k];
    }
  }
}

double DualWindow::size_of_targets(std::size_t column) const {
  double size = 0.0;
  for (std::size_t i = 0; i < size_; ++i) {
    if (roots_[i] > 0.0)
      size = std::max(size, std::fabs(origin_[column] + rows_(i, column) / roots_[i]));
  }
  return size;
}

bool DualWindow::write_model(Estimate& estimate) {
  double inflation = 0.0;
  for (std::size_t i = 0; i < size_; ++i)
    inflation = std::max(inflation, magnitudes_[slot(i)] / (factor_(i, i) * factor_(i, i)));
  estimate.weight_sum = linalg::dot(roots_.data(), roots_.data(), size_);
  if (!(inflation <= window_inflation_to_give_up && estimate.weight_sum > 0.0)) return false;

  if (estimate.options.fit_intercept) {
    std::ranges::fill(offsets_, 0.0);
    for (std::size_t i = 0; i < size_; ++i) {
      linalg::add_scaled(offsets_.data(), roots_[i] / estimate.weight_sum, rows_.row(i),
                         offsets_.size());
      along_intercept_[i] = roots_[slot(i)];
    }
    solve(along_intercept_.data());
    for (std::size_t j = 0; j < features_; ++j)
      set_mean(estimate.arrays.mean_high[j], estimate.arrays.mean_low[j], origin_[j], offsets_[j]);
    for (std::size_t j = features_; j < origin_.size(); ++j) {
      OutputState& output = estimate.arrays.outputs[j - features_];
      set_mean(output.mean_high, output.mean_low, origin_[j], offsets_[j]);
      // A spike that has left the window may have left the origin far from all the targets.
      if (std::fabs(origin_[j]) > most_origin_ratio * size_of_targets(j)) return false;
    }
  }
  const int rounds = inflation <= window_inflation_to_refine         ? 1
                     : inflation <= window_inflation_to_refine_twice ? 2
                                                                     : 3;
  for (std::size_t o = 0; o < estimate.outputs(); ++o) {
    if (!write_weights(estimate, o, rounds)) return false;
  }
  return true;
}

bool DualWindow::write_weights(Estimate& estimate, std::size_t output, int rounds) {
  const std::size_t n = features_;
  double* const weights = estimate.weights(output);
  std::fill_n(weights, n, 0.0);
  std::ranges::fill(dual_, 0.0);
  double intercept = 0.0;
  for (int round = 0; round < rounds; ++round) {
    for (std::size_t i = 0; i < size_; ++i) {
      const double* const z = rows_.row(slot(i));
      change_[i] = z[n + output] - intercept * roots_[slot(i)] - alpha_ * dual_[i];
      if (round > 0) change_[i] -= linalg::dot(z, weights, n);
    }
    solve(change_.data());
    if (estimate.options.fit_intercept) {
      double stray = 0.0;
      double unit = 0.0;
      for (std::size_t i = 0; i < size_; ++i) {
        stray += roots_[slot(i)] * change_[i];
        unit += roots_[slot(i)] * along_intercept_[i];
      }
      intercept += stray / unit;
      linalg::add_scaled(change_.data(), -stray / unit, along_intercept_.data(), size_);
    }
    for (std::size_t i = 0; i < size_; ++i) {
      dual_[i] += change_[i];
      linalg::add_scaled(weights, change_[i], rows_.row(slot(i)), n);
    }
  }
  const double terms =
      linalg::dot(dual_.data(), dual_.data(), size_) * std::ranges::max(magnitudes_);
  return terms <= most_cancellation * most_cancellation * linalg::dot(weights, weights, n);
}

}  // namespace fitlet::ridge
