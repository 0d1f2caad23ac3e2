#include "learners/ridge/window.hpp"

#include <algorithm>
#include <cmath>

#include "learners/ridge/atomic_change.hpp"
#include "learners/ridge/gram_route.hpp"
#include "learners/ridge/pipeline.hpp"
#include "learners/ridge/wild_cells.hpp"
#include "linalg/rows.hpp"

namespace fitlet::ridge {
namespace {

/// The most that downdates may magnify the rounding before the window is refitted. A higher value
/// costs digits; a lower one refits whenever a row of some leverage leaves.
constexpr double most_amplification = 2e4;

/// Short windows are refitted after this many removals, and not once a length. With fewer, a
/// refit's fixed cost shows; with more, rounding builds up for longer.
constexpr std::uint64_t least_removals_per_refit = 256;

/// A block of more than one part in this many of the window is quicker to take by a refit than by
/// an update and a downdate for each row.
constexpr std::size_t refit_speedup = 4;

enum class Form : std::uint8_t { covariance, dual_if_short };

void refit(Learner& learner, std::uint64_t rows_seen, Form form) {
  Core core(learner.core.features(), learner.core.outputs(), learner.core.options);
  const bool is_short =
      learner.window.size() <= core.features() + (core.options.fit_intercept ? 1 : 0);
  learner.dual_window.reset();
  if (form == Form::dual_if_short && is_short) {
    Core dual = core;
    learner.dual_window = DualWindow::fit(learner.window, dual);
    if (learner.dual_window) core = std::move(dual);
  }
  if (learner.dual_window) {
    core.report.route = RidgeRoute::dual;
  } else {
    learner.window.visit_batch([&](const Batch& rows) { learn_batch(core, rows); });
  }
  core.rows_seen = rows_seen;
  core.report.careful_rows += learner.core.report.careful_rows;
  core.report.window_refits = learner.core.report.window_refits + 1;
  learner.core = std::move(core);
  learner.guard.peaks.clear();
  learner.removals = 0;
}

/// Returns whether the model is still accurate.
bool remove_oldest(Learner& learner) {
  Core& core = learner.core;
  learner.guard.note_peaks(core);
  const KeptRows::Row oldest = learner.window.at(0);
  // D can lag a row behind, so the guard sees slow losses and the row's leverage sudden ones.
  const double amplification = core.learn_row(core, oldest.x, oldest.y, -oldest.weight, nullptr);
  learner.guard.note_peaks(core);
  return amplification > 0.0 && amplification <= most_amplification &&
         learner.guard.amplification(core, learner.targets) <= most_amplification;
}

void slide_dual(Learner& learner, DualWindow& dual, const KeptRows::Row& row, double* predicted) {
  Core& core = learner.core;
  if (predicted != nullptr) core.kernels.predict(core.arrays, row.x, predicted);
  learner.window.push(row);
  ++core.rows_seen;
  if (!dual.slide(row, core)) refit(learner, core.rows_seen, Form::dual_if_short);
}

/// Learns the row through `observer`; see Core::learn_row.
template <class Observer>
bool slide_covariance(Learner& learner, Observer& observer, const KeptRows::Row& row,
                      double* predicted) {
  Core& core = learner.core;
  if (std::isnan(core.learn_row(observer, row.x, row.y, row.weight, predicted))) return false;
  const std::uint64_t rows_seen = core.rows_seen;
  const bool full = learner.window.full();
  const bool due = full && ++learner.removals >= std::max<std::uint64_t>(core.options.window,
                                                                         least_removals_per_refit);
  const bool inaccurate = full && !due && !remove_oldest(learner);
  core.rows_seen = rows_seen;
  learner.window.push(row);
  if (due || inaccurate) refit(learner, rows_seen, due ? Form::covariance : Form::dual_if_short);
  return true;
}

}  // namespace

bool slide_window(Learner& learner, const KeptRows::Row& row, double* predicted) {
  Core& core = learner.core;
  const runtime::Uninterrupted whole;
  if (!learner.dual_window) {
    const WildRowFilter filter{core};
    return slide_covariance(learner, filter, row, predicted);
  }
  if (!linalg::valid_values({row.x, 1, core.features()}) ||
      !linalg::valid_values({row.y, 1, core.outputs()})) {
    return false;
  }
  if (row.weight > 0.0) require_learnable(core, row.x);
  slide_dual(learner, *learner.dual_window, row, predicted);
  return true;
}

void slide_window(Learner& learner, const Batch& batch, Matrix* predictions) {
  Core& core = learner.core;
  require_learnable(core, batch, core.rows_seen);
  const std::size_t length = core.options.window;
  const std::size_t rows_after = std::min(length, learner.window.size() + batch.rows());
  const bool by_refit = predictions == nullptr && refit_speedup * batch.rows() >= rows_after;
  // A block that is long enough to be worth cancelling also outweighs a copy of the window.
  const bool takes_long = row_by_row_work(core, batch.rows()) >
                          std::max(most_uninterrupted_work / refit_speedup,
                                   static_cast<double>(rows_after * core.features()));
  change_atomically(learner, takes_long, [&] {
    const runtime::Context context(core.options.n_jobs);
    if (by_refit) {
      batch.visit_rows(batch.rows() - std::min(length, batch.rows()), context,
                       [&](std::size_t row, const double* x, const double* y) {
                         learner.window.push({x, y, batch.weight(row)});
                       });
      return refit(learner, core.rows_seen + batch.rows(), Form::covariance);
    }
    if (!learner.dual_window) core.start_factors();
    batch.visit_rows(0, context, [&](std::size_t row, const double* x, const double* y) {
      context.poll();
      double* const predicted = predictions != nullptr ? predictions->row(row).data() : nullptr;
      if (learner.dual_window) {
        slide_dual(learner, *learner.dual_window, {x, y, batch.weight(row)}, predicted);
      } else {
        slide_covariance(learner, core, {x, y, batch.weight(row)}, predicted);
      }
    });
  });
}

}  // namespace fitlet::ridge
