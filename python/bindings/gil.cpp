#include "gil.hpp"

#include <chrono>
#include <thread>

namespace fitlet::python {
namespace {

namespace nb = nanobind;
using namespace nb::literals;

unsigned long main_thread = 0;

/// Before Python 3.14, a daemon thread that asks for the GIL while the interpreter exits is ended
/// with pthread_exit(). That unwinds its stack, which aborts the process at the first destructor or
/// catch-all on the way. So the thread is stopped here, and sleeps until the process ends, as it
/// does in later versions of Python. This function must not be merged into a noexcept one.
[[gnu::noinline]] void take_gil(PyThreadState* thread) {
  struct SleepIfUnwound {
    bool unwound = true;
    ~SleepIfUnwound() {
      while (unwound) std::this_thread::sleep_for(std::chrono::hours(1));
    }
  } guard;
  PyEval_RestoreThread(thread);
  guard.unwound = false;
}

}  // namespace

GilRelease::GilRelease(Signals signals) {
  if (signals != Signals::none && PyThread_get_thread_ident() == main_thread) {
    scope_.emplace([this, signals] {
      take_gil(thread_);
      const int stop =
          signals == Signals::run_handlers ? PyErr_CheckSignals() : PyOS_InterruptOccurred();
      thread_ = PyEval_SaveThread();
      return stop == 0;
    });
  }
  thread_ = PyEval_SaveThread();
}

GilRelease::~GilRelease() { take_gil(thread_); }

void handle_ctrl_c() {
  const nb::module_ signal = nb::module_::import_("signal");
  const nb::object number = signal.attr("SIGINT");
  const nb::object handler = signal.attr("getsignal")(number);
  if (PyCallable_Check(handler.ptr()) == 0) return;
  const nb::handle frame(reinterpret_cast<PyObject*>(PyEval_GetFrame()));
  handler(number, frame.is_valid() ? frame : nb::handle(Py_None));
}

void find_main_thread() {
  main_thread = nb::cast<unsigned long>(
      nb::module_::import_("threading").attr("main_thread")().attr("ident"));
  // In a child, the thread that forked is the main one.
  nb::module_::import_("os").attr("register_at_fork")(
      "after_in_child"_a = nb::cpp_function([] { main_thread = PyThread_get_thread_ident(); }));
}

}  // namespace fitlet::python
