#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>

#include "fitlet/files.hpp"
#include "fitlet/libsvm_rows.hpp"

namespace fitlet {

struct Interval {
  double low = 0;
  double high = 0;
};

/// How LIBSVM's svm-scale maps values, and what its range files hold.
struct LibsvmRanges {
  /// Where the features go.
  Interval limits{-1, 1};
  /// Where each feature comes from. One that is not here is left out.
  std::map<std::int32_t, Interval> features{};
  /// Where the labels go, if they are scaled, and come from.
  std::optional<Interval> label_limits{};
  Interval labels{};

  /// Sets `features` to those that vary, and `labels`.
  void measure(const data::LibsvmRows& rows);

  /// Replaces all that the file states.
  void load(const std::filesystem::path& path);
  void save(const std::filesystem::path& path) const;

  /// Writes the scaled rows as text. Returns the number of values written.
  std::uint64_t write_scaled(const data::LibsvmRows& rows, const platform::ByteSink& write) const;
};

}  // namespace fitlet
