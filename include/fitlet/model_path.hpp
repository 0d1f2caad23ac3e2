#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "fitlet/path.hpp"
#include "fitlet/train.hpp"

// OnlineRidge::path through a Model, on the rows of a file or a table. RidgeRecipe::path writes
// that of a new model to a file. A row is passed over if it lacks a number, a category, a target or
// its time. Everything here throws InvalidInput, FileError and Cancelled.

namespace fitlet {

/// As resume(), and writes the path to a CSV file, a block of rows at a time.
[[nodiscard]] Training resume_with_path(Model model, const DataInput& input,
                                        const std::filesystem::path& file,
                                        const DataOptions& options = {}, bool curve = false);

struct ModelPath {
  Training training;
  RidgePath path;
  /// Each row's time and key as its table has them, if it has any.
  std::vector<std::string> times;
  std::vector<std::string> groups;
};

/// As train(), and returns the path too. The recipe is one of ridge, with nothing to choose.
[[nodiscard]] ModelPath path(const DataInput& input, const Recipe& recipe = {},
                             DataOptions options = {});

/// As resume(), and returns the path too. `times`, if given, take the place of a column.
[[nodiscard]] ModelPath path(Model model, const DataInput& input, const DataOptions& options = {},
                             std::span<const Time> times = {});

}  // namespace fitlet
