#include "learners/svm/monitor.hpp"

#include <chrono>

#include "runtime/threads.hpp"

namespace fitlet::svm {
namespace {

/// Often enough for a smooth progress bar, and seldom enough for a callback that draws one.
constexpr std::chrono::milliseconds report_period{50};

}  // namespace

Monitor::Monitor(const std::function<bool(const SvmProgress&)>& callback, std::size_t problems)
    : callback_(callback),
      problems_(problems),
      scope_([this] { return report(); }, report_period) {}

bool Monitor::report() const {
  return !callback_ || callback_({iterations_, problems_done_, problems_, violation_});
}

void Monitor::run_tasks(std::size_t count, const runtime::Context& team, const Task& task) const {
  if (!report()) throw Cancelled();
  // The team may have been made before this monitor, and so outside its scope.
  const runtime::Context watched = runtime::Context().split_into(team.threads());
  runtime::for_each_problem(
      count, watched, [&](std::size_t index, std::size_t member, const runtime::Context& own) {
        try {
          task(index, member, own);
        } catch (...) {
          scope_.cancel();
          throw;
        }
      });
}

}  // namespace fitlet::svm
