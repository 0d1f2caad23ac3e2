#pragma once

#include "learners/ridge/engine.hpp"

namespace fitlet::ridge {

// A row enters the window by an update and leaves it by a downdate. The model is refitted from the
// stored rows once per window's length, and at once if a downdate has cost accuracy. If that
// happens to a window with no more rows than weights, it goes on as a DualWindow.

/// Returns false, having changed nothing, if a value is invalid. Throws InvalidInput for several
/// wild cells.
bool slide_window(Engine& engine, const RowView& row, double* predicted);

/// For a row that has been checked, and an engine that has its factors or a DualWindow.
void slide_checked_row(Engine& engine, const RowView& row, double* predicted);

void slide_window(Engine& engine, const Batch& batch, Matrix* predictions);

/// Throws InvalidInput if the window is one of time, and lacks the times of so many more rows.
void require_times(const Engine& engine, std::size_t rows);

/// Takes the `count` oldest rows out of a time window, which must keep at least one.
void drop_oldest(Engine& engine, std::size_t count);

}  // namespace fitlet::ridge
