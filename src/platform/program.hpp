#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace fitlet::platform {

/// Runs a program in `folder`, without a shell, and waits for it. Its standard output and error
/// both go to the file `log`. Returns its exit code, or 128 and the signal that ended it, or
/// nothing if there is no such program. Throws FileError.
[[nodiscard]] std::optional<int> run_program(std::vector<std::string> command,
                                             const std::filesystem::path& folder,
                                             const std::filesystem::path& log);

}  // namespace fitlet::platform
