#pragma once

#include <chrono>
#include <string_view>

namespace fitlet::cli {

/// Results go to stdout. These throw FileError if they cannot be written.
void print(std::string_view text);
void flush_output();

/// One line on stderr, after the program's name.
void warn(std::string_view message);

/// Says on stderr what a command is doing, with a bar if that is a terminal.
class Status {
 public:
  bool quiet = false;

  void say(std::string_view message) const;
  /// Draws the bar, a few times a second at most. `share` is NaN if the end is not known.
  void progress(std::string_view what, double share) const;
  /// Since the command started.
  [[nodiscard]] double seconds() const;

 private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point start_ = Clock::now();
  mutable Clock::time_point drawn_ = start_;
};

}  // namespace fitlet::cli
