#include "console.hpp"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <string>
#include <system_error>

#include "fitlet/error.hpp"

namespace fitlet::cli {
namespace {

constexpr const char* erase_line = "\r\033[K";
bool bar_is_shown = false;

void erase_bar() {
  if (bar_is_shown) std::fputs(erase_line, stderr);
  bar_is_shown = false;
}

[[noreturn]] void fail_output() {
  throw FileError("cannot write to standard output: " + std::generic_category().message(errno));
}

}  // namespace

void print(std::string_view text) {
  erase_bar();
  if (!text.empty() && std::fwrite(text.data(), text.size(), 1, stdout) != 1) fail_output();
}

void flush_output() {
  erase_bar();
  if (std::fflush(stdout) != 0) fail_output();
}

void warn(std::string_view message) {
  erase_bar();
  std::fputs(fmt::format("fitlet: {}\n", message).c_str(), stderr);
}

void Status::say(std::string_view message) const {
  if (!quiet) warn(message);
}

void Status::progress(std::string_view what, double share) const {
  if (quiet || Clock::now() - drawn_ < std::chrono::milliseconds(200)) return;
  drawn_ = Clock::now();
  if (::isatty(STDERR_FILENO) == 0) return;
  std::string bar;
  if (!std::isnan(share)) {
    constexpr std::size_t width = 24;
    share = std::clamp(share, 0.0, 1.0);
    bar =
        fmt::format("[{:<{}}] {:3.0f}% ", std::string(static_cast<std::size_t>(share * width), '='),
                    width, 100 * share);
  }
  std::fputs(fmt::format("{}{}{}", erase_line, bar, what).c_str(), stderr);
  bar_is_shown = true;
}

double Status::seconds() const {
  return std::chrono::duration<double>(Clock::now() - start_).count();
}

}  // namespace fitlet::cli
