#include "hardware/fpga/tools.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <charconv>
#include <stdexcept>
#include <system_error>

#include "hardware/fpga/folder.hpp"

namespace fitlet::fpga {

ToolResult try_tool(std::vector<std::string> command, const std::filesystem::path& folder,
                    std::string_view log_name) {
  const std::filesystem::path log = folder / log_name;
  std::vector<char*> arguments;
  arguments.reserve(command.size() + 1);
  for (std::string& word : command) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, 0666);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  posix_spawn_file_actions_addchdir_np(&actions, folder.c_str());
  pid_t child = 0;
  const int error =
      posix_spawnp(&child, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error == ENOENT) {
    // Each tool's package has the tool's own name.
    throw std::runtime_error(fmt::format(
        "{0} is not installed\n  hint: on Debian and Ubuntu, apt-get install {0}", command[0]));
  }
  if (error != 0)
    throw std::system_error(error, std::generic_category(), "cannot run " + command[0]);

  int status = 0;
  while (::waitpid(child, &status, 0) < 0) {
    if (errno != EINTR) throw std::system_error(errno, std::generic_category(), command[0]);
  }
  return {WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status), read_text(log)};
}

void report_failure(std::string_view program, const ToolResult& result) {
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
