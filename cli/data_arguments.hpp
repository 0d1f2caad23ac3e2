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

/// Throws UsageError if `output` is `input`, under any name.
void protect(const std::filesystem::path& input, const std::filesystem::path& output);

/// Throws UsageError if two outputs are one file, under any name; it need not exist yet.
void require_distinct(const std::filesystem::path& one, const std::filesystem::path& other);

/// Throws FileError unless a model can be saved at `output`, and keeps other commands from saving
/// there until this process ends. Call it before loading a model that the output replaces.
void claim_output(const std::filesystem::path& output);

/// The rows of a block that is large enough to be quick and small enough not to matter.
[[nodiscard]] std::size_t rows_per_block(const Schema& schema);

/// Says what a training file was taken to be.
void say_training_data(const Status& status, const std::filesystem::path& path,
                       const Dataset& data);
void say_schema(const Status& status, const Schema& schema);
/// Says how many inputs a fixed-point model clamped, if any.
void say_clamped(const Status& status, std::uint64_t clamped);
/// Says how a file was read, and what had to be filled in or left out.
void say_data(const Status& status, const std::filesystem::path& path, const DataSummary& summary);

}  // namespace fitlet::cli
