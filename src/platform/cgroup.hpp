#pragma once

#include <filesystem>

// The tightest limits of the process's control group and its ancestors, in version 1 or 2, or
// infinity if there is none. `root` is where /proc and /sys are.
namespace fitlet::platform {

/// In bytes.
[[nodiscard]] double cgroup_memory(const std::filesystem::path& root = "/");
/// In cores, maybe not whole.
[[nodiscard]] double cgroup_cores(const std::filesystem::path& root = "/");

}  // namespace fitlet::platform
