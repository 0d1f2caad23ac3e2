#include "console.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <string>

#include "fitlet/process.hpp"

namespace fitlet::cli {
namespace {

constexpr const char* erase_line = "\r\033[K";
/// More often would slow a command down on a slow terminal; less often looks stuck.
constexpr std::chrono::milliseconds redraw_period{200};
bool bar_is_shown = false;

void erase_bar() {
  if (bar_is_shown) platform::write_standard_error(erase_line);
  bar_is_shown = false;
}

}  // namespace

void print(std::string_view text) {
  erase_bar();
  platform::write_standard_output(text);
}

void flush_output() {
  erase_bar();
  platform::flush_standard_output();
}

void warn(std::string_view message) {
  erase_bar();
  platform::write_standard_error(fmt::format("fitlet: {}\n", message));
}

void Status::say(std::string_view message) const {
  if (!quiet) warn(message);
}

void Status::progress(std::string_view what, double share) const {
  if (quiet || Clock::now() - drawn_ < redraw_period) return;
  drawn_ = Clock::now();
  if (!platform::standard_error_is_terminal()) return;
  std::string bar;
  if (!std::isnan(share)) {
    constexpr std::size_t width = 24;
    share = std::clamp(share, 0.0, 1.0);
    bar =
        fmt::format("[{:<{}}] {:3.0f}% ", std::string(static_cast<std::size_t>(share * width), '='),
                    width, 100 * share);
  }
  platform::write_standard_error(fmt::format("{}{}{}", erase_line, bar, what));
  bar_is_shown = true;
}

double Status::seconds() const {
  return std::chrono::duration<double>(Clock::now() - start_).count();
}

}  // namespace fitlet::cli
