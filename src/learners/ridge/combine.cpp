#include "learners/ridge/combine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <set>

#include "fitlet/error.hpp"
#include "learners/ridge/equations.hpp"
#include "learners/ridge/wild_cells.hpp"

namespace fitlet::ridge {
namespace {

template <class Value>
void require_same(std::string_view name, const Value& ours, const Value& theirs) {
  if (ours == theirs) return;
  throw InvalidInput(
      fmt::format("cannot merge models that differ in {}: {} and {}", name, ours, theirs));
}

void add_model(Engine& engine, const Engine& other, std::span<const std::size_t> places) {
  if (other.estimate.rows_seen == 0) return;
  engine.go_online();
  other.with_covariance([&](const Estimate& theirs) {
    if (engine.estimate.rows_seen > 0) {
      require_none_hidden(engine.estimate, theirs);
      require_none_hidden(theirs, engine.estimate);
    }
    add_rows_of(engine.estimate, theirs, places);
  });
  raise_peak(engine.largest_input, other.largest_input);
  const std::vector<double>& theirs = other.guard.peaks;
  std::vector<double>& ours = engine.guard.peaks;
  if (!theirs.empty()) ours.resize(engine.estimate.features() + engine.estimate.outputs() + 1);
  for (std::size_t i = 0; i < theirs.size(); ++i) {
    const std::size_t place = i < places.size() ? places[i] : ours.size() + i - theirs.size();
    if (place != no_place) raise_peak(ours[place], theirs[i]);
  }
}

}  // namespace

void require_compatible(const Engine& a, const Engine& b) {
  const RidgeOptions& ours = a.estimate.options;
  const RidgeOptions& theirs = b.estimate.options;
  require_all_rows_count(ours, "merge");
  require_all_rows_count(theirs, "merge");
  require_same("random_features", ours.random_features, theirs.random_features);
  require_same("features", a.estimate.features(), b.estimate.features());
  require_same("outputs", a.estimate.outputs(), b.estimate.outputs());
  require_same("alpha", ours.alpha, theirs.alpha);
  require_same("fit_intercept", ours.fit_intercept, theirs.fit_intercept);
  if (a.map == nullptr) return;
  require_same("features", a.map->inputs(), b.map->inputs());
  require_same("gamma", ours.gamma, theirs.gamma);
  require_same("random_state", ours.random_state, theirs.random_state);
}

void merge(Engine& engine, const Engine& other) {
  std::vector<std::size_t> places(other.estimate.features());
  std::iota(places.begin(), places.end(), 0);
  // The model with more rows takes the other's. One with too few to fix its weights would lose
  // digits to wild cells, which its null vectors spread over all features.
  const bool reversed =
      engine.estimate.rows_seen > 0 && other.estimate.rows_seen > engine.estimate.rows_seen;
  Engine merged = reversed ? other : engine;
  merged.estimate.set_n_jobs(engine.estimate.options.n_jobs);
  add_model(merged, reversed ? engine : other, places);
  engine = std::move(merged);
}

Engine rearranged(const Engine& engine, std::size_t features, std::span<const std::size_t> places) {
  require_all_rows_count(engine.estimate.options, "rearrange");
  if (engine.map) throw InvalidInput("cannot rearrange the inputs of random features");
  const std::set distinct(places.begin(), places.end());
  if (places.size() != engine.estimate.features() || distinct.size() != places.size() ||
      *distinct.rbegin() >= features) {
    throw InvalidInput(fmt::format("each of the {} features needs its own place below {}",
                                   engine.estimate.features(), features));
  }
  Engine result = blank_engine(features, engine.estimate.outputs(), engine.estimate.options);
  add_model(result, engine, places);
  return result;
}

Engine without_features(const Engine& engine, std::span<const std::size_t> dropped) {
  require_all_rows_count(engine.estimate.options, "drop features from");
  if (engine.map) throw InvalidInput("cannot drop inputs of random features");
  std::vector<std::size_t> places(engine.estimate.features());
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
  Engine result = blank_engine(count, engine.estimate.outputs(), engine.estimate.options);
  add_model(result, engine, places);
  return result;
}

}  // namespace fitlet::ridge
