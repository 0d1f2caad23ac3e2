#include <algorithm>
#include <cmath>
#include <numeric>

#include "fitlet/compact_parts.hpp"
#include "fitlet/error.hpp"
#include "learners/common/sigmoid.hpp"
#include "learners/compact/conversion.hpp"
#include "learners/compact/search.hpp"

namespace fitlet {
namespace compact {
namespace {

/// The rounds of a fit in parts are the training between these two points. Before them the first
/// part trains alone, until the centres have places that the parts agree on. After them it rounds
/// the model, if that is to be in integers, at a rate too low to forget the other parts.
constexpr double rounds_start = 0.5;
constexpr double rounds_end = 0.97;

/// The factor on the scores is sought between these, to a thousandth of itself. At the least one
/// the probabilities are all but equal.
constexpr double least_sharpness = 1.0 / 64;
constexpr double most_sharpness = 16;
constexpr int halvings = 13;

/// Scores for all the places of a set that is too small to hold rows out, each from a fit that gave
/// its row no weight.
Floats cross_validated_scores(const TrainingSet& set, const Search& search,
                              const CompactOptions& options, const runtime::Context& context) {
  Floats scores(set.rows.size() * set.scores());
  for (std::size_t fold = 0; fold < learners::probability_folds; ++fold) {
    const auto held_out = [&](std::size_t at) { return at % learners::probability_folds == fold; };
    TrainingSet rest = set;
    for (std::size_t at = 0; at < set.rows.size(); ++at) rest.weights[at] *= held_out(at) ? 0 : 1;
    Network network = search.start();
    descend(network, rest, search.schedule(), options, context);
    const Floats own = score_panels(network, set, 0);
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (held_out(i / panel_rows / set.scores() * panel_rows + i % panel_rows)) scores[i] = own[i];
    }
  }
  return scores;
}

/// The factor on the scores that minimises their cross-entropy, given for the set's last panels.
/// The loss is convex in it, so its derivative is bisected. As in Platt's method, each label is
/// doubted by one in the number of rows, which keeps the factor finite.
///
/// The loss is that of the probabilities as they are given out: with `offsets` taken off, and on
/// rows without class weights. Otherwise one heavy row that is missed would flatten the scores, and
/// the offsets would then leave its class almost no probability.
double best_sharpness(const Floats& scores, std::span<const double> offsets,
                      const TrainingSet& set) {
  const std::size_t lines = set.scores();
  const auto targets = std::span(set.targets).last(scores.size() / lines);
  const auto weights = std::span(set.weights).last(targets.size());
  const double doubt = 1 / static_cast<double>(std::min(set.distinct_rows, targets.size()) + 2);
  std::vector<double> priors = set.class_shares;
  for (std::size_t k = 0; k < priors.size(); ++k) {
    if (priors[k] > 0) priors[k] /= set.class_weights[k];
  }
  const double total = std::reduce(priors.begin(), priors.end());
  double low = least_sharpness;
  double high = most_sharpness;
  Floats shares(lines * panel_rows);
  for (int halving = 0; halving < halvings; ++halving) {
    const double middle = std::sqrt(low * high);
    double derivative = 0;
    for (std::size_t first = 0; first < targets.size(); first += panel_rows) {
      const float* const own = &scores[first * lines];
      for (std::size_t i = 0; i < shares.size(); ++i)
        shares[i] = static_cast<float>(middle * own[i] - offsets[i / panel_rows]);
      panel_steps().softmax(shares.data(), lines);
      for (std::size_t i = 0; i < shares.size(); ++i) {
        const std::size_t at = first + i % panel_rows;
        const std::size_t place = lines == 1 ? 1 : i / panel_rows;
        const auto label = static_cast<std::size_t>(targets[at]);
        const double wanted = (label == place ? 1 - doubt : 0) + doubt * priors[place] / total;
        derivative += weights[at] / set.class_weights[label] * own[i] * (shares[i] - wanted);
      }
    }
    (derivative > 0 ? high : low) = middle;
  }
  return std::sqrt(low * high);
}

/// The scores estimate the odds of the weighted classes, so the class weights are divided out.
void calibrate(CompactModel& model, const TrainingSet& set, const Floats& scores) {
  for (const double weight : set.class_weights) {
    model.prob_b.push_back(weight > 0 ? std::log(weight) : 0);
  }
  if (set.scores() == 1) model.prob_b = {model.prob_b[1] - model.prob_b[0]};
  // Where equal rows differ in class, new rows will repeat them, and unlike held-out rows will find
  // the scores right as they are.
  const double held_out = best_sharpness(scores, model.prob_b, set);
  model.prob_a.assign(set.scores(), -std::lerp(held_out, 1.0, set.contested_share));
}

/// Of the models' networks, in the units of `set`.
Network mean_network(const std::vector<CompactModel>& models, const TrainingSet& set,
                     Network mean) {
  if (models.empty()) throw InvalidInput("no part has answered");
  std::ranges::fill(mean.values, 0.0F);
  for (const CompactModel& model : models) {
    validate(model);
    if (model.features() != set.features()) throw InvalidInput("a part gave another model");
    const Network own =
        to_network(model, set.standardiser.multipliers, set.target_offset, set.target_spread);
    if (own.shape != mean.shape) throw InvalidInput("a part gave another model");
    for (std::size_t at = 0; at < own.values.size(); ++at) {
      mean.values[at] += own.values[at] / static_cast<float>(models.size());
    }
  }
  return mean;
}

}  // namespace
}  // namespace compact

CompactModel fit_compact_in_parts(const CompactParts& parts, const Samples& x,
                                  std::span<const double> y, const CompactOptions& options,
                                  std::span<const double> sample_weight) {
  using namespace compact;
  validate(options);
  const runtime::Context context(options.n_jobs);
  const TrainingSet set(x, y, sample_weight, parts.classes, options, context);
  const Search search(set, options, context);
  Network network = search.start();
  Schedule schedule = search.schedule();
  if (parts.rounds > 0) {
    Schedule opening = schedule;
    opening.to = rounds_start;
    opening.rounded.reset();
    descend(network, set, opening, options, context);
    CompactRound round{{}, set.target_spread, 0, parts.rounds};
    for (; round.number < round.rounds; ++round.number) {
      round.start = to_model(network, set);
      network = mean_network(parts.train(round), set, std::move(network));
    }
    schedule.from = rounds_end;
    schedule.dropout = 0;
    if (!schedule.rounded) schedule.panels_to_see = 0;
  }
  const std::optional<Rounding> rounding = descend(network, set, schedule, options, context);

  CompactModel model = to_model(network, set);
  if (rounding) {
    model.tables = rounding->tables(network, model, set);
    model.reserved_bytes = options.reserved_bytes;
  }
  if (options.probability) {
    const Floats& held_out = search.held_out_scores();
    calibrate(model, set,
              held_out.empty() ? cross_validated_scores(set, search, options, context) : held_out);
  }
  return model;
}

CompactModel fit_compact(const Samples& x, std::span<const double> y, const CompactOptions& options,
                         std::span<const double> sample_weight, std::span<const double> classes) {
  return fit_compact_in_parts({.classes = {classes.begin(), classes.end()}}, x, y, options,
                              sample_weight);
}

CompactModel train_compact_part(const CompactRound& round, const Samples& x,
                                std::span<const double> y, const CompactOptions& options,
                                std::span<const double> sample_weight) {
  using namespace compact;
  validate(options);
  validate(round.start);
  if (round.number >= round.rounds || !(round.target_spread > 0)) {
    throw InvalidInput("the round is not one that fit_compact_in_parts() gave");
  }
  const runtime::Context context(options.n_jobs);
  CompactOptions own = options;
  own.random_state += round.number + 1;
  const TrainingSet set(x, y, sample_weight, round, own.random_state, context);
  Network network =
      to_network(round.start, set.standardiser.multipliers, set.target_offset, set.target_spread);
  const auto point = [&](std::size_t number) {
    return std::lerp(rounds_start, options.max_bytes != 0 ? rounds_end : 1,
                     static_cast<double>(number) / static_cast<double>(round.rounds));
  };
  descend(network, set, {set.panels(), set.panels(), point(round.number), point(round.number + 1)},
          own, context);
  return to_model(network, set);
}

}  // namespace fitlet
