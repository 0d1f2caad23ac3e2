#pragma once

#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include "fitlet/grouped_ridge.hpp"
#include "learners/grouped/record.hpp"
#include "learners/grouped/records.hpp"
#include "learners/grouped/runs.hpp"

namespace fitlet::grouped {

/// A copy of a run's rows, as an OnlineRidge takes them.
struct RunRows {
  RunRows(const Block& block, const Run& run, std::size_t features);

  Matrix x;
  Matrix y;
  std::vector<double> weights;
  std::vector<Time> times;
};

/// The model of each group, by number. It checks no input.
///
/// Small models are records, which learn side by side in SIMD lanes. For all that the lanes leave
/// alone, such as collinear columns or a merge, a record becomes an OnlineRidge and then a record
/// again. A model that has a window or is wide gains nothing by that, and stays an OnlineRidge.
class GroupModels {
 public:
  /// Throws InvalidInput for options that an OnlineRidge would refuse.
  GroupModels(std::size_t features, const RidgeOptions& options);

  [[nodiscard]] std::size_t size() const { return packed_ ? records_.size() : models_.size(); }
  [[nodiscard]] const Layout& layout() const { return layout_; }
  [[nodiscard]] const RidgeOptions& options() const { return options_; }
  [[nodiscard]] bool packed() const { return packed_; }
  void set_n_jobs(int n_jobs);

  /// New groups have learned nothing. Throws InvalidInput if their memory cannot be had.
  void resize(std::size_t count);

  /// Returns use(the group's ridge::Posterior).
  template <class Use>
  auto with_posterior(std::size_t group, const Use& use) const {
    if (packed_) return use(posterior_in(records_[group], layout_, options_));
    return use(ridge::PackedPosterior(models_[group]).of(0));
  }
  /// As with_posterior() could, but in O(n) time.
  [[nodiscard]] double predict(std::size_t group, const double* x) const;

  /// A copy, with no lineage of its own.
  [[nodiscard]] OnlineRidge get(std::size_t group) const;
  void set(std::size_t group, OnlineRidge model);
  /// Calls change(an OnlineRidge). Threads may change different groups at once.
  template <class Change>
  void change(std::size_t group, const Change& change) {
    if (!packed_) return change(models_[group]);
    OnlineRidge model = get(group);
    change(model);
    set(group, std::move(model));
  }
  /// Makes a group a copy of one in `other`, which has the same features and options.
  void copy(std::size_t group, const GroupModels& other, std::size_t from);

  /// Only if packed().
  [[nodiscard]] double* record(std::size_t group) { return records_[group]; }
  [[nodiscard]] const double* record(std::size_t group) const { return records_[group]; }

  /// Learns those runs that it can in lanes, and returns the others.
  [[nodiscard]] std::vector<Run> learn_side_by_side(const Block& block, std::span<const Run> runs);
  /// Learns a run as an OnlineRidge, which may refuse it.
  void learn_alone(const Block& block, const Run& run);

 private:
  RidgeOptions options_;
  Layout layout_;
  bool packed_;
  OnlineRidge blank_;
  std::vector<double> blank_record_;
  Records records_;
  std::vector<OnlineRidge> models_;
};

}  // namespace fitlet::grouped
