#pragma once

#include <cstddef>

#include "learners/linear/problem.hpp"

// Passes over the few numbers that Newton's method keeps for each row.
namespace fitlet::linear {

/// A loss with a continuous derivative. A row's dual variable is minus that derivative:
///
///     b(z) = weight clamp(curvature excess(z), -cap, cap).
///
/// A row is *curved* where b changes with z. Only those rows are in the Hessian.
struct SmoothLoss {
  double curvature;
  double cap;
};

/// A run of rows.
struct RowRun {
  std::size_t count;
  const RowIndex* rows;
  const double* lower;
  const double* upper;
  const double* weight;
  double* scores;
  double* duals;
};

/// Rows with a number each. The arrays have room for a run, and for one more vector.
struct RowValues {
  RowIndex* rows;
  double* values;
  std::size_t count = 0;
};

/// The loss's part in the first two derivatives of the objective along a line.
struct Derivatives {
  /// How much the first has grown since the line's start.
  double first = 0;
  double second = 0;
};

/// At the scores + step moves.
[[nodiscard]] Derivatives derivatives_at(const RowRun& run, SmoothLoss loss, const double* moves,
                                         double step);

/// Adds step moves to the scores, unless `moves` is null, and brings the dual variables up to date.
/// Lists the rows whose variable changed, with the amount that it fell; and the curved rows, with
/// their weights.
void move_rows(const RowRun& run, SmoothLoss loss, const double* moves, double step,
               RowValues& changed, RowValues& curved);

struct LossSums {
  double loss = 0;
  /// The rows' parts of the duality gap.
  double gap = 0;
};

/// The true loss, for which the run must hold the true intervals.
[[nodiscard]] LossSums loss_sums(const RowRun& run, double C, bool squared);

/// How far each score is from where its row is curved: 0 if it is curved now.
void distances_to_curve(const RowRun& run, SmoothLoss loss, double* out);

}  // namespace fitlet::linear
