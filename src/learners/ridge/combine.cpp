#include "learners/ridge/combine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "fitlet/error.hpp"
#include "learners/ridge/equations.hpp"

namespace fitlet::ridge {
namespace {

template <class Value>
void require_same(std::string_view name, const Value& ours, const Value& theirs) {
  if (ours == theirs) return;
  throw InvalidInput(
      fmt::format("cannot merge models that differ in {}: {} and {}", name, ours, theirs));
}

void add_model(Learner& learner, const Learner& other, std::span<const std::size_t> places) {
  if (other.core.rows_seen == 0) return;
  learner.go_online();
  other.with_covariance([&](const Core& theirs) { add_rows_of(learner.core, theirs, places); });
  raise_peak(learner.largest_input, other.largest_input);
  const std::vector<double>& theirs = other.guard.peaks;
  std::vector<double>& ours = learner.guard.peaks;
  if (!theirs.empty()) ours.resize(learner.core.features() + learner.core.outputs() + 1);
  for (std::size_t i = 0; i < theirs.size(); ++i) {
    const std::size_t place = i < places.size() ? places[i] : ours.size() + i - theirs.size();
    if (place != no_place) raise_peak(ours[place], theirs[i]);
  }
}

}  // namespace

void require_compatible(const Learner& a, const Learner& b) {
  const RidgeOptions& ours = a.core.options;
  const RidgeOptions& theirs = b.core.options;
  require_all_rows_count(ours, "merge");
  require_all_rows_count(theirs, "merge");
  require_same("random_features", ours.random_features, theirs.random_features);
  require_same("features", a.core.features(), b.core.features());
  require_same("outputs", a.core.outputs(), b.core.outputs());
  require_same("alpha", ours.alpha, theirs.alpha);
  require_same("fit_intercept", ours.fit_intercept, theirs.fit_intercept);
  if (a.map == nullptr) return;
  require_same("features", a.map->inputs(), b.map->inputs());
  require_same("gamma", ours.gamma, theirs.gamma);
  require_same("random_state", ours.random_state, theirs.random_state);
}

void merge(Learner& learner, const Learner& other) {
  std::vector<std::size_t> places(other.core.features());
  std::iota(places.begin(), places.end(), 0);
  Learner merged = learner;
  add_model(merged, other, places);
  learner = std::move(merged);
}

Learner rearranged(const Learner& learner, std::size_t features,
                   std::span<const std::size_t> places) {
  require_all_rows_count(learner.core.options, "rearrange");
  if (learner.map) throw InvalidInput("cannot rearrange the inputs of random features");
  const std::set distinct(places.begin(), places.end());
  if (places.size() != learner.core.features() || distinct.size() != places.size() ||
      *distinct.rbegin() >= features) {
    throw InvalidInput(fmt::format("each of the {} features needs its own place below {}",
                                   learner.core.features(), features));
  }
  Learner result = blank_learner(features, learner.core.outputs(), learner.core.options);
  add_model(result, learner, places);
  return result;
}

Learner without_features(const Learner& learner, std::span<const std::size_t> dropped) {
  require_all_rows_count(learner.core.options, "drop features from");
  if (learner.map) throw InvalidInput("cannot drop inputs of random features");
  std::vector<std::size_t> places(learner.core.features());
  for (const std::size_t feature : dropped) {
    if (feature >= places.size()) {
      throw InvalidInput(fmt::format("cannot drop feature {} of {}", feature, places.size()));
    }
    places[feature] = no_place;
  }
  std::size_t count = 0;
  for (std::size_t& place : places) {
    if (place != no_place) place = count++;
  }
  Learner result = blank_learner(count, learner.core.outputs(), learner.core.options);
  add_model(result, learner, places);
  return result;
}

}  // namespace fitlet::ridge
