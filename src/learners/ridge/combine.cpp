#include "learners/ridge/combine.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

#include "fitlet/error.hpp"
#include "learners/ridge/pipeline.hpp"
#include "linalg/triangular.hpp"
#include "linalg/vectors.hpp"

namespace fitlet::ridge {
namespace {

template <class Value>
void require_same(std::string_view name, const Value& ours, const Value& theirs) {
  if (ours == theirs) return;
  throw InvalidInput(
      fmt::format("cannot merge models that differ in {}: {} and {}", name, ours, theirs));
}

/// The other model's objective is its minimum, plus |L'(W - its W)|^2, plus its weight times the
/// squared error at its means. So it is n plain equations and one row of data. Its feature j is
/// this one's places[j].
void add_rows_of(Core& core, const Core& other, std::span<const std::size_t> places) {
  const std::size_t n = other.features();
  const std::size_t l = core.outputs();
  const PaddedMatrix root = other.information_root();
  PaddedMatrix targets(l, n);
  for (std::size_t o = 0; o < l; ++o) {
    std::copy_n(other.weights(o), n, targets.row(o));
    linalg::multiply_lower_transposed(root, targets.row(o));
  }

  Pipeline pipeline(core, 2 * n);
  std::vector<double> x(core.features());
  std::vector<double> y(l);
  for (std::size_t j = 0; j < n; ++j) {
    for (std::size_t i = 0; i < n; ++i) x[places[i]] = root(i, j);
    for (std::size_t o = 0; o < l; ++o) y[o] = targets(o, j);
    pipeline.observe(x.data(), y.data(), {}, nullptr);
  }
  // Those equations brought the other model's penalty, so this one's goes.
  for (std::size_t j = 0; j < n; ++j) {
    core.add_penalty(pipeline, places[j], -core.penalty[places[j]]);
    core.penalty[places[j]] = other.penalty[j];
  }
  pipeline.finish();

  // The means are taken relative to the other model's low parts, which then survive.
  const auto move_origin = [&](double sign) {
    for (std::size_t j = 0; j < n; ++j) {
      embedded::move_mean(core.arrays.mean_high[places[j]], core.arrays.mean_low[places[j]],
                          sign * other.arrays.mean_low[j]);
    }
  };
  for (std::size_t j = 0; j < n; ++j) x[places[j]] = other.arrays.mean_high[j];
  for (std::size_t o = 0; o < l; ++o) y[o] = other.arrays.outputs[o].mean_high;
  const Observation means = embedded::observe_row(core.weight_sum, other.weight_sum, 1.0, true);
  move_origin(-1.0);
  if (core.options.fit_intercept) core.observe(x.data(), y.data(), means, nullptr);
  move_origin(1.0);

  for (std::size_t o = 0; o < l; ++o) {
    OutputState& output = core.arrays.outputs[o];
    output.objective = std::max(0.0, output.objective + other.arrays.outputs[o].objective);
    output.spread += other.arrays.outputs[o].spread;
  }
  core.rows_seen += other.rows_seen;
}

void add_model(Learner& learner, const Learner& other, std::span<const std::size_t> places) {
  if (other.core.rows_seen == 0) return;
  learner.go_online();
  other.with_covariance([&](const Core& theirs) { add_rows_of(learner.core, theirs, places); });
  const std::vector<double>& theirs = other.guard.peaks;
  std::vector<double>& ours = learner.guard.peaks;
  if (!theirs.empty()) ours.resize(learner.core.features() + learner.core.outputs() + 1);
  for (std::size_t i = 0; i < theirs.size(); ++i) {
    double& peak = ours[i < places.size() ? places[i] : ours.size() - theirs.size() + i];
    peak = std::max(peak, theirs[i]);
  }
}

[[noreturn]] void refuse_removal(std::string_view cause) {
  throw InvalidInput(
      fmt::format("cannot unlearn these rows: {}; fit the remaining rows again", cause));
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

void unlearn(Learner& learner, const Batch& batch) {
  // Leaves about nine digits.
  constexpr double most_amplification = 1e7;
  require_all_rows_count(learner.core.options, "unlearn from");
  const std::uint64_t rows_seen = learner.core.rows_seen;
  if (batch.rows() > rows_seen) {
    throw InvalidInput(fmt::format("cannot unlearn {} rows from a model that has learned {}",
                                   batch.rows(), rows_seen));
  }
  if (batch.rows() == 0) return;

  Learner result = learner;
  result.go_online();
  Core& core = result.core;
  settle(core.arrays);
  result.guard.note_peaks(core);
  if (batch.rows() == rows_seen) {
    // The means of no rows do not exist, so only the targets can show that these were the rows.
    std::vector<double> spreads(core.outputs());
    batch.visit_rows(0, 1, [&](std::size_t row, const double* /*x*/, const double* y) {
      for (std::size_t o = 0; o < core.outputs(); ++o) {
        const OutputState& output = core.arrays.outputs[o];
        spreads[o] += batch.weight(row) * std::pow(y[o] - output.mean_high - output.mean_low, 2);
      }
    });
    for (std::size_t o = 0; o < core.outputs(); ++o) {
      const double scale = std::max(spreads[o], result.guard.peaks[core.features() + o]);
      if (std::fabs(spreads[o] - core.arrays.outputs[o].spread) > 1e-6 * scale)
        refuse_removal("the model has not learned them all");
    }
    learner = learner.blank();
    return;
  }

  learn_in_turn(core, batch, nullptr, -1.0);
  settle(core.arrays);
  core.rows_seen = rows_seen - batch.rows();
  if (!(result.guard.amplification(core, result.indicators) <= most_amplification)) {
    refuse_removal(
        "they outweigh the rest so far that too few digits would be left, or the model "
        "has not learned them");
  }
  learner = std::move(result);
}

}  // namespace fitlet::ridge
