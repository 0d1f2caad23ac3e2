#pragma once

#include <cstddef>
#include <filesystem>
#include <span>

#include "command.hpp"
#include "console.hpp"
#include "fitlet/data.hpp"

namespace fitlet::cli {

/// DATA, and the options that say how to read it.
struct DataArguments {
  std::filesystem::path path;
  DataOptions options;

  /// Declares the positional DATA, and then declare_options().
  void declare(Command& command, const Status& status, bool training);
  /// Only `training` has --task and --categorical. Reading shows its progress on `status`.
  void declare_options(Command& command, const Status& status, bool training);

  /// Throws UsageError if `output` is the data or its labels, under any name.
  void protect_from(const std::filesystem::path& output) const;
};

/// Throws UsageError if `option` is given, and is not the `same` as what `model` was built with.
void require_kept(Option option, bool same, const std::filesystem::path& model);

/// The rows of a block that is large enough to be quick and small enough not to matter.
[[nodiscard]] std::size_t rows_per_block(const Schema& schema);

}  // namespace fitlet::cli
