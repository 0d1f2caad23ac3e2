#include "learners/ridge/window.hpp"

#include <algorithm>
#include <cmath>

#include "learners/ridge/gram_route.hpp"
#include "runtime/threads.hpp"

namespace fitlet::ridge {
namespace {

constexpr double most_amplification = 1e4;
// Short windows are refitted less often than once a length, to spread the fixed cost.
constexpr std::uint64_t least_removals_per_refit = 256;

void refit(Learner& learner, std::uint64_t rows_seen) {
  Core core(learner.core.features(), learner.core.outputs(), learner.core.options);
  learner.kept.visit_batch([&](const Batch& rows) { learn_batch(core, rows); });
  core.rows_seen = rows_seen;
  learner.core = std::move(core);
  learner.guard.peaks.clear();
  learner.removals = 0;
}

/// Returns false if the model has to be refitted.
bool remove_oldest(Learner& learner) {
  Core& core = learner.core;
  if (++learner.removals >=
      std::max<std::uint64_t>(core.options.window, least_removals_per_refit)) {
    return false;
  }
  const KeptRows::Row oldest = learner.kept.oldest();
  // D can lag a row behind, so the guard sees slow losses and the row's leverage sudden ones.
  const double amplification = core.learn_row(core, oldest.x, oldest.y, -oldest.weight, nullptr);
  learner.guard.note_peaks(core);
  return amplification > 0.0 && amplification <= most_amplification &&
         learner.guard.amplification(core, learner.indicators) <= most_amplification;
}

}  // namespace

bool slide_window(Learner& learner, const double* x, const double* y, double weight,
                  double* predicted) {
  Core& core = learner.core;
  if (std::isnan(core.learn_row(core, x, y, weight, predicted))) return false;
  const std::uint64_t rows_seen = core.rows_seen;
  bool accurate = true;
  if (learner.kept.full()) {
    learner.guard.note_peaks(core);
    accurate = remove_oldest(learner);
    core.rows_seen = rows_seen;
  }
  learner.kept.push({x, y, weight});
  if (!accurate) refit(learner, rows_seen);
  return true;
}

void slide_window(Learner& learner, const Batch& batch, Matrix* predictions) {
  batch.x.require_valid();
  const std::size_t window = learner.core.options.window;
  const std::size_t threads = runtime::available_threads(learner.core.options.n_jobs);
  const std::size_t refit_rows = std::min(window, learner.kept.size() + batch.rows());
  if (predictions == nullptr && batch.rows() > 0 && 4 * batch.rows() >= refit_rows) {
    learner.core.reserve_factors();
    batch.visit_rows(batch.rows() - std::min(window, batch.rows()), threads,
                     [&](std::size_t row, const double* x, const double* y) {
                       learner.kept.push({x, y, batch.weight(row)});
                     });
    return refit(learner, learner.core.rows_seen + batch.rows());
  }
  learner.core.start_factors();
  batch.visit_rows(0, threads, [&](std::size_t row, const double* x, const double* y) {
    slide_window(learner, x, y, batch.weight(row),
                 predictions != nullptr ? predictions->row(row).data() : nullptr);
  });
}

}  // namespace fitlet::ridge
