#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "fitlet/model.hpp"
#include "fitlet/rows.hpp"

// A GroupedRidge on the encoded rows of a table.
//
// A column's mean over all groups may be far from any one group's, so it cannot fill a gap. A row
// that lacks a number is predicted with its own group's mean there, and is learned with weight 0.
namespace fitlet::pipeline {

/// Null for any other learner.
[[nodiscard]] inline GroupedRidge* grouped_in(Model& model) {
  return std::get_if<GroupedRidge>(&model.learner);
}
[[nodiscard]] inline const GroupedRidge* grouped_in(const Model& model) {
  return std::get_if<GroupedRidge>(&model.learner);
}

/// A model that has learned nothing. Throws InvalidInput unless the schema has one amount to
/// predict.
[[nodiscard]] Model blank_grouped(const Schema& schema, const RidgeOptions& options,
                                  bool adaptive_std);

/// The weights of `count` rows from `first`, with 0 for those that lack a number; or none if all
/// are 1.
[[nodiscard]] std::vector<double> weights_without_gaps(const Rows& rows, std::size_t first,
                                                       std::size_t count);

// See the functions of these names in online_model.hpp.
void partial_fit(GroupedRidge& learner, const Rows& rows);
Matrix prequential(GroupedRidge& learner, const Rows& rows);
void learn_one(GroupedRidge& learner, const Rows& rows, std::size_t row);
/// A row that has a target is about to start its group, so it gets 0 and not NaN for a new key.
[[nodiscard]] double predict_one(const GroupedRidge& learner, const Rows& rows, std::size_t row);

/// A warning if two keys seem to be one that is spelled in two ways, and otherwise empty.
[[nodiscard]] std::string lookalike_keys(const GroupedRidge& learner);

/// Takes the columns of `schema`, with feature j at places[j]. Throws InvalidInput if that brings a
/// new column of numbers, which the rows so far would all lack.
void spread_groups(Model& model, const Schema& schema, std::span<const std::size_t> places);

}  // namespace fitlet::pipeline
