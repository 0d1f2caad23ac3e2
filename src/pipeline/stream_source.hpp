#pragma once

#include <filesystem>
#include <optional>

#include "fitlet/model.hpp"

namespace fitlet::pipeline {

struct StreamSource {
  Model model;
  /// Whether it came from the output, which therefore already holds it.
  bool is_output = false;
};

/// The model that a stream goes on from; nullopt if it must start one. Running a stream again must
/// lose nothing, so this is the output if that has grown from `base`, or if there is no `base`.
/// Throws InvalidInput if the output holds anything else.
[[nodiscard]] std::optional<StreamSource> find_source(const std::filesystem::path& base,
                                                      const std::filesystem::path& output);

}  // namespace fitlet::pipeline
