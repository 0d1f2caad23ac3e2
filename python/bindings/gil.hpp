#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <optional>

#include "fitlet/cancel.hpp"

namespace fitlet::python {

/// Which of Python's signal handlers a call without the GIL makes way for.
enum class Signals : std::uint8_t {
  none,
  /// All handlers run within the call. If one raises, the call is cancelled with that error set.
  run_handlers,
  /// Ctrl-C cancels the call, and its handler is left for the caller to run.
  stop_at_ctrl_c,
};

/// Lets other Python threads run while it lasts. Unlike nanobind's gil_scoped_release, it is safe
/// on a daemon thread while the interpreter exits.
class GilRelease {
 public:
  explicit GilRelease(Signals signals);
  GilRelease(const GilRelease&) = delete;
  GilRelease& operator=(const GilRelease&) = delete;
  ~GilRelease();

 private:
  PyThreadState* thread_;
  std::optional<CancelScope> scope_;
};

/// Returns work(), run while other Python threads go on. Ctrl-C stops it.
template <class Work>
auto without_gil(const Work& work) {
  try {
    const GilRelease released(Signals::run_handlers);
    return work();
  } catch (const Cancelled&) {
    throw nanobind::python_error();
  }
}

/// Runs Python's handler for a Ctrl-C that has cancelled a call, and throws what that raises.
void handle_ctrl_c();

/// Notes which thread gets Python's signals. The module calls it when it is imported.
void find_main_thread();

}  // namespace fitlet::python
