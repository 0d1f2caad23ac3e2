#pragma once

#include <span>

#include "fitlet/data.hpp"
#include "fitlet/model.hpp"

// Brings a table's times to a model with a time window.
namespace fitlet::pipeline {

[[nodiscard]] bool has_time_window(const Model& model);

/// Makes a reader parse the times that `ridge` needs, if any, and then take the targets as amounts.
/// Throws InvalidOption if `options` name no column for them.
void ask_for_times(const RidgeOptions& ridge, DataOptions& options);
/// The same, by default with the column and the order of dates that the model remembers.
void ask_for_times(const Model& model, DataOptions& options);
void remember_time_column(Model& model, const DataOptions& options);

/// OnlineRidge::path and partial_fit_at, with the rows' times if the model has a time window.
[[nodiscard]] RidgePath path_of_rows(Model& model, const Rows& rows);
void learn_timed_rows(Model& model, const Rows& rows, std::size_t first, std::size_t count);

}  // namespace fitlet::pipeline
