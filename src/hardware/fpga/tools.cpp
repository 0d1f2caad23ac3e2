#include "hardware/fpga/tools.hpp"

#include <fmt/format.h>

#include <charconv>
#include <stdexcept>
#include <system_error>

#include "hardware/fpga/folder.hpp"
#include "platform/program.hpp"

namespace fitlet::fpga {

ToolResult try_tool(const std::vector<std::string>& command, const std::filesystem::path& folder,
                    std::string_view log_name) {
  const std::filesystem::path log = folder / log_name;
  const std::optional<int> code = platform::run_program(command, folder, log);
  if (!code) {
    // Each tool's package has the tool's own name.
    throw std::runtime_error(fmt::format(
        "{0} is not installed\n  hint: on Debian and Ubuntu, apt-get install {0}", command[0]));
  }
  return {*code, read_text(log)};
}

void report_failure(std::string_view program, const ToolResult& result) {
  // About a screen: enough for the error and what led to it.
  constexpr std::size_t shown = 1500;
  const std::size_t first =
      result.log.size() > shown ? result.log.find('\n', result.log.size() - shown) + 1 : 0;
  throw std::runtime_error(
      fmt::format("{} failed with code {}:\n{}", program, result.code, result.log.substr(first)));
}

std::string run_tool(const std::vector<std::string>& command, const std::filesystem::path& folder,
                     std::string_view log_name) {
  ToolResult result = try_tool(command, folder, log_name);
  if (result.code != 0) report_failure(command[0], result);
  return std::move(result.log);
}

double number_after(std::string_view log, std::string_view mark) {
  const std::size_t at = log.rfind(mark);
  const std::size_t first =
      at == std::string_view::npos ? at : log.find_first_not_of(' ', at + mark.size());
  double value = 0;
  if (first == std::string_view::npos ||
      std::from_chars(log.data() + first, log.data() + log.size(), value).ec != std::errc()) {
    throw std::runtime_error(fmt::format("a tool's log has no number after \"{}\"", mark));
  }
  return value;
}

}  // namespace fitlet::fpga
