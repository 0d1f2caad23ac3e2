#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "fitlet/ridge.hpp"
#include "learners/ridge/ridge_kernels.hpp"
#include "linalg/product.hpp"

namespace fitlet::ridge {

using linalg::PaddedMatrix;
using ridge::Observation;

/// The minimiser of the ridge objective, with what it takes to keep it one: the covariance
/// C = (centred X'X + penalty)^-1 as U D U', the means and the penalty. It checks no input.
struct Estimate {
  /// The factors are not made until start_factors() or set_inverse_root().
  Estimate(std::size_t features, std::size_t outputs, const RidgeOptions& chosen);

  [[nodiscard]] std::size_t features() const { return arrays.features; }
  [[nodiscard]] std::size_t outputs() const { return arrays.outputs.size(); }
  [[nodiscard]] double* weights(std::size_t output) {
    return &arrays.weights[output * arrays.width];
  }
  [[nodiscard]] const double* weights(std::size_t output) const {
    return &arrays.weights[output * arrays.width];
  }

  [[nodiscard]] bool has_factors() const { return !arrays.upper.empty(); }
  /// Claims the factors' memory without touching it. Throws InvalidInput if it cannot be had.
  void reserve_factors();
  /// Sets C = I / alpha, unless there are factors already.
  void start_factors();
  /// M, lower triangular, with C = M'M.
  [[nodiscard]] PaddedMatrix inverse_root() const;
  void set_inverse_root(const PaddedMatrix& inverse_root);
  /// L, lower triangular, with C^-1 = L L'.
  [[nodiscard]] PaddedMatrix information_root() const;

  /// Learns that x'W = y, at once. Returns variance + x'Cx, or NaN if a value is invalid.
  double observe(const double* x, const double* y, const Observation& observation,
                 double* predicted) {
    const double total = kernels.observe(arrays, x, y, observation, predicted);
    return total != needs_care ? total : observe_carefully(x, y, observation, predicted);
  }
  /// The same for an observation that the plain sweep has turned down.
  double observe_carefully(const double* x, const double* y, const Observation& observation,
                           double* predicted) {
    ++report.careful_rows;
    return ridge::observe_carefully(arrays, x, y, observation, penalty.data(), predicted);
  }

  /// Learns a row of data through `observer`, which is this estimate or a BlockSweep on it. A
  /// negative weight takes the row out. Returns r / (r + x'Cx) if the observer knows it yet, or
  /// NaN, having changed nothing, if it finds an invalid value.
  template <class Observer>
  double learn_row(Observer& observer, const double* x, const double* y, double weight,
                   double* predicted) {
    double new_sum = weight_sum;
    const Observation row =
        embedded::observe_row(new_sum, weight, options.forgetting, options.fit_intercept);
    const double total = observer.observe(x, y, row, predicted);
    if (std::isnan(total)) return total;
    weight_sum = new_sum;
    ++rows_seen;
    if (options.forgetting < 1.0) top_up_penalty(observer);
    return row.variance / total;
  }

  /// Adds `amount`, which may be negative, to the penalty on one feature.
  template <class Observer>
  void add_penalty(Observer& observer, std::size_t feature, double amount) {
    if (amount == 0.0) return;
    unit_row[feature] = 1.0;
    observer.observe(unit_row.data(), nullptr, {.variance = 1.0 / amount}, nullptr);
    unit_row[feature] = 0.0;
    penalty[feature] += amount;
  }

  void insert_output(std::size_t position);
  void erase_output(std::size_t position);
  void set_n_jobs(int n_jobs);
  /// Puts the top-up schedule where it stands after rows_seen rows.
  void seek_schedule();

  RidgeOptions options;
  RidgeArrays arrays;
  RowKernels kernels{};
  /// Whether kernels.learn_plain applies.
  bool plain = false;
  std::uint64_t rows_seen = 0;
  double weight_sum = 0.0;
  std::vector<double> penalty;
  embedded::TopUpSchedule schedule;
  /// Zeros, but for a moment.
  std::vector<double> unit_row;
  RidgeReport report;
  /// With huber, each output's robust scale. It stands for the noise, since bad targets inflate the
  /// objective.
  std::vector<double> robust_scales;

 private:
  void choose_kernels();

  template <class Observer>
  void top_up_penalty(Observer& observer) {
    const double forgetting = options.forgetting;
    for (double& value : penalty) value *= forgetting;
    schedule.advance([&](std::size_t feature) {
      const double ceiling = embedded::TopUpSchedule::ceiling * options.alpha;
      add_penalty(observer, feature, ceiling - penalty[feature]);
    });
  }
};

/// What learning `rows` rows in turn makes of a penalty, from that place in the schedule.
[[nodiscard]] std::vector<double> penalty_after(std::size_t rows, std::vector<double> penalty,
                                                embedded::TopUpSchedule schedule,
                                                const RidgeOptions& options);

/// Sets a mean that is kept as high + low.
inline void set_mean(double& high, double& low, double origin, double offset) {
  high = origin;
  low = 0.0;
  embedded::move_mean(high, low, offset);
}

}  // namespace fitlet::ridge
