#pragma once

#include <cmath>
#include <span>
#include <vector>

#include "fitlet/grouped_ridge.hpp"
#include "learners/grouped/group_models.hpp"
#include "learners/grouped/key_index.hpp"
#include "learners/grouped/recent_errors.hpp"

namespace fitlet::grouped {

/// What stands behind a GroupedRidge. Keys, models and recent errors go by the groups' numbers.
struct Groups {
  Groups(std::size_t features, const RidgeOptions& chosen, bool adaptive);

  [[nodiscard]] const RidgeOptions& options() const { return models.options(); }
  [[nodiscard]] std::size_t features() const { return models.layout().features; }

  /// Gives each key in the index a group, and takes away the groups that have none.
  void match_index() {
    models.resize(index.size());
    if (adaptive_std) recent_errors.resize(index.size());
  }

  Index find_or_add(const GroupKey& key) {
    Index group = index.find(key);
    if (group == absent) {
      group = index.add(key);
      match_index();
    }
    return group;
  }

  /// Calls change(), and forgets the groups that it has added if it throws.
  template <class Change>
  void adding_groups(const Change& change) {
    const std::size_t before = index.size();
    try {
      change();
    } catch (...) {
      index.truncate(before);
      match_index();
      throw;
    }
  }

  [[nodiscard]] double predict_std(std::size_t group, const double* x) const {
    if (adaptive_std) return recent_errors[group].deviation();
    return models.with_posterior(
        group, [&](const ridge::Posterior& model) { return model.predict_std(x); });
  }

  /// Only with adaptive_std. A row with a gap or without weight does not count.
  void note_error(std::size_t group, double error, double weight) {
    if (weight > 0.0 && !std::isnan(error))
      recent_errors[group].add(error, features() + (options().fit_intercept ? 1 : 0));
  }
  /// Names the model by rows that it has learned. They are `tame` if they cannot have wild cells.
  void note_rows(const Samples& x, std::span<const double> y, std::span<const double> weights,
                 bool tame) {
    has_large_values = has_large_values || !tame;
    if (lineage.is_open()) lineage.take(x, {y.data(), y.size(), 1}, weights, false);
  }

  /// Throw InvalidInput unless the rows have the model's features, and a key or valid values.
  void require_shape(const Samples& x, const GroupKeys& keys) const;
  void require_valid_row(std::span<const double> x) const;

  bool adaptive_std;
  KeyIndex index;
  GroupModels models;
  /// Empty without adaptive_std.
  std::vector<RecentErrors> recent_errors;
  Lineage lineage;
  /// See GroupedState.
  bool has_large_values = false;
  /// Scratch for group_rows().
  std::vector<Index> run_of;
};

/// A dense copy. Sparse rows must be valid.
[[nodiscard]] Matrix as_doubles(const Samples& x);

}  // namespace fitlet::grouped
