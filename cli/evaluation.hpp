#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "console.hpp"
#include "data_arguments.hpp"
#include "fitlet/model.hpp"

namespace fitlet::cli {

/// Compares predictions with targets, a row at a time.
class ErrorTally {
 public:
  explicit ErrorTally(const Schema& schema) : task_(schema.task), means_(schema.outputs) {}

  void add(std::span<const double> predicted, std::span<const double> target);

  [[nodiscard]] std::uint64_t rows() const { return rows_; }
  /// The root mean squared error for regression, and otherwise the share of wrong values.
  [[nodiscard]] double error() const;
  /// The same over just the rows since `earlier`, a copy of this tally.
  [[nodiscard]] double error_since(const ErrorTally& earlier) const;
  /// Adds `prefix`_error or `prefix`_rmse, and their companions.
  void add_facts(const std::string& prefix, Facts& facts) const;

 private:
  Task task_;
  std::uint64_t rows_ = 0;
  std::uint64_t wrong_values_ = 0;
  std::uint64_t wrong_rows_ = 0;
  double squared_error_ = 0.0;
  std::vector<double> means_;
  double squared_spread_ = 0.0;
};

/// Scores the model on a file, and adds the result to `facts` with the prefix "test". Returns the
/// number of rows scored.
std::uint64_t evaluate(const Model& model, const DataArguments& data, const Status& status,
                       Facts& facts);

}  // namespace fitlet::cli
