#pragma once

#include <cstddef>
#include <filesystem>
#include <optional>
#include <span>
#include <string_view>

#include "command.hpp"
#include "console.hpp"
#include "fitlet/data.hpp"

namespace fitlet::cli {

/// DATA, and the options that say how to read it.
struct DataArguments {
  std::filesystem::path path;
  DataOptions options;
  /// --case, whose value does not show whether it was given.
  std::optional<Option> case_option{};

  /// Declares the positional DATA, and then declare_options().
  void declare(Command& command, const Status& status, bool training);
  /// Only `training` has --task and --categorical. Reading shows its progress on `status`.
  void declare_options(Command& command, const Status& status, bool training);

  /// Declares --weight, which it returns, and for a model that goes on learning --no-weight.
  Option declare_weight(Command& command, bool online = true);
  /// Declares --time and --date-order.
  void declare_time(Command& command);

  /// Throws UsageError if `output` is the data or its labels, under any name.
  void protect_from(const std::filesystem::path& output) const;
  /// Throws UsageError if --task, --categorical, --keep or --case asks for another schema than
  /// `model` has.
  void require_schema(const Schema& schema, const std::filesystem::path& model) const;
};

/// Throws the UsageError for an option that differs from what `model` was built with.
[[noreturn]] void refuse_change(std::string_view option, const std::filesystem::path& model);

}  // namespace fitlet::cli
