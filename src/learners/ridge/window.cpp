#include "learners/ridge/window.hpp"

#include <algorithm>
#include <cmath>

#include "fitlet/error.hpp"
#include "learners/ridge/atomic_change.hpp"
#include "learners/ridge/gram_route.hpp"
#include "learners/ridge/null_vectors.hpp"
#include "learners/ridge/row_by_row.hpp"
#include "learners/ridge/wild_cells.hpp"
#include "linalg/rows.hpp"

namespace fitlet::ridge {
namespace {

/// The most that downdates may magnify the rounding before the window is refitted. A higher value
/// costs digits; a lower one refits whenever a row of some leverage leaves.
constexpr double amplification_to_refit = 2e4;

/// In a window that is too short to fix the weights, downdates pile up the rounding of nearly
/// collinear columns, which no guard sees. Above this variance inflation factor it is refitted in
/// their place. A higher value leaves fewer than eight digits; a lower one refits needlessly.
constexpr double most_short_inflation = 1e12;

/// Short windows are refitted after this many removals, and not once a length. With fewer, a
/// refit's fixed cost shows; with more, rounding builds up for longer.
constexpr std::uint64_t least_removals_per_refit = 256;

/// A block of more than one part in this many of the window is quicker to take by a refit than by
/// an update and a downdate for each row.
constexpr std::size_t refit_speedup = 4;

enum class Form : std::uint8_t { covariance, dual_if_short };

bool is_short(const Engine& engine) {
  return engine.window.size() <=
         engine.estimate.features() + (engine.estimate.options.fit_intercept ? 1 : 0);
}

void refit(Engine& engine, std::uint64_t rows_seen, Form form) {
  Estimate estimate(engine.estimate.features(), engine.estimate.outputs(), engine.estimate.options);
  engine.dual_window.reset();
  if (form == Form::dual_if_short && is_short(engine)) {
    Estimate dual = estimate;
    engine.dual_window = DualWindow::fit(engine.window, dual);
    if (engine.dual_window) estimate = std::move(dual);
  }
  if (engine.dual_window) {
    estimate.report.route = RidgeRoute::dual;
  } else {
    engine.window.visit_batch([&](const Batch& rows) { learn_batch(estimate, rows); });
  }
  estimate.rows_seen = rows_seen;
  estimate.report.careful_rows += engine.estimate.report.careful_rows;
  estimate.report.window_refits = engine.estimate.report.window_refits + 1;
  engine.estimate = std::move(estimate);
  engine.guard.peaks.clear();
  engine.removals = 0;
}

/// Returns whether the model is still accurate.
bool remove_oldest(Engine& engine) {
  Estimate& estimate = engine.estimate;
  if (is_short(engine) && largest_inflation(estimate.arrays) > most_short_inflation) return false;
  engine.guard.note_peaks(estimate);
  const RowView oldest = engine.window.at(0);
  // D can lag a row behind, so the guard sees slow losses and the row's leverage sudden ones.
  const double amplification =
      estimate.learn_row(estimate, oldest.x, oldest.y, -oldest.weight, nullptr);
  engine.guard.note_peaks(estimate);
  return amplification > 0.0 && amplification <= amplification_to_refit &&
         engine.guard.amplification(estimate, engine.targets) <= amplification_to_refit;
}

void slide_dual(Engine& engine, DualWindow& dual, const RowView& row, double* predicted) {
  Estimate& estimate = engine.estimate;
  if (predicted != nullptr) estimate.kernels.predict(estimate.arrays, row.x, predicted);
  engine.window.push(row);
  ++estimate.rows_seen;
  if (!dual.slide(row, estimate)) refit(engine, estimate.rows_seen, Form::dual_if_short);
}

/// Learns the row through `observer`; see Estimate::learn_row.
template <class Observer>
bool slide_covariance(Engine& engine, Observer& observer, const RowView& row, double* predicted) {
  Estimate& estimate = engine.estimate;
  if (std::isnan(estimate.learn_row(observer, row.x, row.y, row.weight, predicted))) return false;
  const std::uint64_t rows_seen = estimate.rows_seen;
  const bool full = engine.window.full();
  const bool due = full && ++engine.removals >= std::max<std::uint64_t>(estimate.options.window,
                                                                        least_removals_per_refit);
  const bool inaccurate = full && !due && !remove_oldest(engine);
  estimate.rows_seen = rows_seen;
  engine.window.push(row);
  if (due || inaccurate) refit(engine, rows_seen, due ? Form::covariance : Form::dual_if_short);
  return true;
}

}  // namespace

void require_times(const Engine& engine, std::size_t rows) {
  if (!engine.times || engine.times->size() >= engine.window.size() + rows) return;
  throw InvalidInput("a model with a time window needs the time of each row; learn them with path");
}

void drop_oldest(Engine& engine, std::size_t count) {
  if (count == 0) return;
  const runtime::Uninterrupted whole;
  const std::uint64_t rows_seen = engine.estimate.rows_seen;
  const std::size_t left = engine.window.size() - count;
  engine.removals += count;
  bool accurate = refit_speedup * count < left &&
                  engine.removals < std::max<std::uint64_t>(left, least_removals_per_refit);
  for (; accurate && count > 0; --count) {
    accurate = remove_oldest(engine);
    engine.window.drop(1);
  }
  engine.window.drop(count);
  engine.estimate.rows_seen = rows_seen;
  if (!accurate) refit(engine, rows_seen, Form::covariance);
}

bool slide_window(Engine& engine, const RowView& row, double* predicted) {
  require_times(engine, 1);
  Estimate& estimate = engine.estimate;
  const runtime::Uninterrupted whole;
  if (!engine.dual_window) {
    const WildRowFilter filter{estimate};
    return slide_covariance(engine, filter, row, predicted);
  }
  if (!linalg::valid_values({row.x, 1, estimate.features()}) ||
      !linalg::valid_values({row.y, 1, estimate.outputs()})) {
    return false;
  }
  if (row.weight > 0.0) require_learnable(estimate, row.x);
  slide_dual(engine, *engine.dual_window, row, predicted);
  return true;
}

void slide_checked_row(Engine& engine, const RowView& row, double* predicted) {
  if (engine.dual_window) {
    slide_dual(engine, *engine.dual_window, row, predicted);
  } else {
    slide_covariance(engine, engine.estimate, row, predicted);
  }
}

void slide_window(Engine& engine, const Batch& batch, Matrix* predictions) {
  Estimate& estimate = engine.estimate;
  if (!batch.accepted) require_times(engine, batch.rows());
  require_learnable(estimate, batch, estimate.rows_seen);
  const std::size_t length = engine.times ? SIZE_MAX : estimate.options.window;
  const std::size_t rows_after = std::min(length, engine.window.size() + batch.rows());
  const bool by_refit = predictions == nullptr && refit_speedup * batch.rows() >= rows_after;
  // A block that is long enough to be worth cancelling also outweighs a copy of the window.
  const bool takes_long = row_by_row_work(estimate, batch.rows()) >
                          std::max(most_uninterrupted_work / refit_speedup,
                                   static_cast<double>(rows_after * estimate.features()));
  change_atomically(engine, takes_long, [&] {
    const runtime::Context context(estimate.options.n_jobs);
    if (by_refit) {
      batch.visit_rows(batch.rows() - std::min(length, batch.rows()), context,
                       [&](std::size_t row, const double* x, const double* y) {
                         engine.window.push({x, y, batch.weight(row)});
                       });
      return refit(engine, estimate.rows_seen + batch.rows(), Form::covariance);
    }
    if (!engine.dual_window) estimate.start_factors();
    batch.visit_rows(0, context, [&](std::size_t row, const double* x, const double* y) {
      context.poll();
      double* const predicted = predictions != nullptr ? predictions->row(row).data() : nullptr;
      slide_checked_row(engine, {x, y, batch.weight(row)}, predicted);
    });
  });
}

}  // namespace fitlet::ridge
