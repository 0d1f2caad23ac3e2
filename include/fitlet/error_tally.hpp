#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "fitlet/facts.hpp"
#include "fitlet/schema.hpp"

namespace fitlet {

/// Compares predictions with targets, a row at a time, in constant memory.
class ErrorTally {
 public:
  ErrorTally(Task task, std::size_t outputs) : task_(task), means_(outputs) {}
  explicit ErrorTally(const Schema& schema) : ErrorTally(schema.task, schema.outputs) {}

  /// `weight` is above 0.
  void add(std::span<const double> predicted, std::span<const double> target, double weight = 1.0);

  [[nodiscard]] std::uint64_t rows() const { return rows_; }
  /// The root mean squared error for regression, and otherwise the share of wrong values.
  [[nodiscard]] double error() const;
  /// The same over just the rows since `earlier`, a copy of this tally.
  [[nodiscard]] double error_since(const ErrorTally& earlier) const;

  [[nodiscard]] double mean_squared_error() const { return squared_error_ / values(); }
  [[nodiscard]] double mean_absolute_error() const { return absolute_error_ / values(); }
  [[nodiscard]] double largest_error() const { return largest_error_; }
  /// The mean squared error of always answering each output's mean.
  [[nodiscard]] double target_variance() const { return squared_spread_ / values(); }
  /// As in scikit-learn, constant targets give 1 if they are predicted exactly, and otherwise 0.
  [[nodiscard]] double r2() const;
  [[nodiscard]] std::span<const double> target_means() const { return means_; }

  /// Adds `prefix`_error or `prefix`_rmse, and their companions.
  void add_facts(const std::string& prefix, Facts& facts) const;

 private:
  [[nodiscard]] double values() const { return weight_ * static_cast<double>(means_.size()); }

  Task task_;
  std::uint64_t rows_ = 0;
  double weight_ = 0.0;
  double wrong_values_ = 0.0;
  double wrong_rows_ = 0.0;
  double squared_error_ = 0.0;
  double absolute_error_ = 0.0;
  double largest_error_ = 0.0;
  std::vector<double> means_;
  double squared_spread_ = 0.0;
};

}  // namespace fitlet
