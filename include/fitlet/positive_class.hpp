#pragma once

#include <cstddef>
#include <span>
#include <string>

#include "fitlet/model.hpp"

// Which of two classes precision, recall, F1 and average precision are about. These throw
// InvalidOption for a name that is not one of just two classes.

namespace fitlet {

/// The place in `labels` of the one that is `named`. Otherwise that of 1, "true" or "yes"; or else
/// of the rarer, by the `totals` of their rows' weights; or else of the one that sorts last.
[[nodiscard]] std::size_t positive_place(std::span<const std::string> labels,
                                         std::span<const double> totals,
                                         const std::string& named = {});

/// Makes a model, and its file, remember the class.
void set_positive_class(Model& model, const std::string& named);

/// The one of the model's classes() that it remembers, or else positive_place() by the rows that
/// it has learned. If it knows neither, `totals` stand in for those rows.
[[nodiscard]] double positive_class(const Model& model, std::span<const double> totals = {});

}  // namespace fitlet
