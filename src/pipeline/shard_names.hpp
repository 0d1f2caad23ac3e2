#pragma once

#include <functional>

#include "fitlet/model.hpp"
#include "pipeline/ledger.hpp"

// A learner names itself by its first encoded rows. For a table those depend on rows to come, which
// move the fills and add categories, so a table's model is named by the cells instead.
namespace fitlet::pipeline {

/// Calls learn(), which makes the model learn these rows, and names the model by their cells.
void learn_and_name(Model& model, const RowRun& run, const std::function<void()>& learn);
/// Names a model that has learned just these rows.
void name_fit(Model& model, const Rows& rows);

/// Follows an input's first rows in `start`, before the model learns them. Returns true, once, if
/// they come to have one of the model's names.
[[nodiscard]] bool starts_again(const Model& model, const RowRun& run, Lineage& start);
/// Only a warning, since separate days may begin with the same rows.
inline constexpr const char* repeated_start =
    "this input begins with rows that the model has already learned, so they may count twice\n"
    "  hint: give only the new rows";

/// Gives up the name of a merged shard, if these are all its rows.
void release_shard(Model& model, const Rows& rows);

}  // namespace fitlet::pipeline
