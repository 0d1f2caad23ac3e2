#pragma once

#include <cstdint>
#include <filesystem>
#include <span>
#include <vector>

#include "fitlet/error_tally.hpp"
#include "fitlet/matrix.hpp"

namespace fitlet {

/// The error of predictions made before learning, along a stream of any length. It keeps at most
/// about a thousand evenly spaced points, and thins them as the stream grows.
class LearningCurve {
 public:
  explicit LearningCurve(const Schema& schema)
      : tally_(schema),
        measure_(schema.task == Task::regress ? "rmse" : "error"),
        points_{tally_} {}

  void add(std::span<const double> predicted, std::span<const double> target);
  /// The same for each row.
  void add(const Matrix& predicted, const Matrix& targets);

  [[nodiscard]] const ErrorTally& tally() const { return tally_; }
  /// "rmse" or "error".
  [[nodiscard]] const char* measure() const { return measure_; }

  /// CSV: the rows so far, the error over them all, and the error since the line before.
  void save(const std::filesystem::path& path) const;

 private:
  ErrorTally tally_;
  const char* measure_;
  std::vector<ErrorTally> points_;
  std::uint64_t spacing_ = 1;
};

}  // namespace fitlet
