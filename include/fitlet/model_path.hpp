#pragma once

#include <filesystem>
#include <span>
#include <utility>

#include "fitlet/path.hpp"
#include "fitlet/train.hpp"

// OnlineRidge::path through a Model, on the rows of a file or a table. RidgeRecipe::path does the
// same for a new model. A row is passed over if it lacks a number, a category, a target or its
// time. Everything here throws InvalidInput, FileError and Cancelled.

namespace fitlet {

/// As resume(), and writes the path to a CSV file, a block of rows at a time.
[[nodiscard]] Training resume_with_path(Model model, const DataInput& input,
                                        const std::filesystem::path& file,
                                        const DataOptions& options = {}, bool curve = false);

/// As resume(), and returns the path too. `times`, if given, take the place of a column.
[[nodiscard]] std::pair<Training, RidgePath> path(Model model, const DataInput& input,
                                                  const DataOptions& options = {},
                                                  std::span<const Time> times = {});

}  // namespace fitlet
