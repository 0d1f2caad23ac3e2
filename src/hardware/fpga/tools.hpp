#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace fitlet::fpga {

struct ToolResult {
  /// 128 and the signal, if one ended it.
  int code;
  /// Its standard output and error together.
  std::string log;
};

/// Runs a program in `folder`, without a shell, and keeps what it prints there as `log_name`.
/// Throws std::runtime_error that names the Debian package if the program is missing.
[[nodiscard]] ToolResult try_tool(const std::vector<std::string>& command,
                                  const std::filesystem::path& folder, std::string_view log_name);

/// The same, and throws with the end of the log unless it succeeds. Returns the log.
std::string run_tool(const std::vector<std::string>& command, const std::filesystem::path& folder,
                     std::string_view log_name);

/// The number that follows the last `mark` in a log. Throws std::runtime_error if there is none.
[[nodiscard]] double number_after(std::string_view log, std::string_view mark);

[[noreturn]] void report_failure(std::string_view program, const ToolResult& result);

}  // namespace fitlet::fpga
