#include "learners/compact/search.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "learners/compact/conversion.hpp"
#include "learners/compact/start.hpp"
#include "runtime/threads.hpp"

namespace fitlet::compact {
namespace {

// Work is counted in multiply-adds, and never in seconds, so that results repeat. A core does about
// 10^11 a second.

/// What all trials, one trial and the last run may cost. More gains little, and keeps users
/// waiting.
constexpr double search_work = 2.5e11;
constexpr double trial_work = 0.6e11;
constexpr double last_run_work = 1.5e11;

/// A run sees this many panels times the root of the rows, up to the limit for its kind. Shorter
/// runs leave the centres unsettled, and longer ones overfit.
constexpr double panels_per_root_row = 64;
constexpr double most_trial_panels = 6000;
constexpr double most_last_panels = 12000;
/// Whatever it costs, a run sees this many panels or that many times its own, if that is less.
constexpr double least_panels = 2000;
constexpr double least_passes_of_few_rows = 50;
/// The last run passes over the rows at least so often, or more if that is affordable. Once leaves
/// the error visibly higher, and more than the larger number gains little.
constexpr double least_passes = 3;
constexpr double wanted_passes = 7;
constexpr double longer_effort = 3;

/// The search starts with this many centres, and multiplies or divides them by the factor. A
/// smaller factor gives differences that the held-out rows cannot show.
constexpr std::size_t first_centers = 64;
constexpr std::size_t size_factor = 4;
/// Trials for a given number of centres have at most this many, which choose alike at less cost.
constexpr std::size_t most_trial_centers = 256;
/// A size is tried only if the one below it cut the loss by this share. If it cut it by the larger
/// share and a trial would cost too much, the size is doubled unseen.
constexpr double gain_to_go_on = 0.08;
constexpr double gain_to_trust = 0.15;
/// Without a budget, a larger model must cut the loss by this share for every 256 centres.
constexpr double gain_per_256_centers = 0.01;

/// It also gets only one centre for this many rows' worth of loss, for each score. With fewer, it
/// would approach the size of an exact SVM, which keeps the hard rows; with more, it could not
/// follow a long boundary.
constexpr double hard_rows_per_center = 4;

/// See Schedule. The usual noise helps most sets, and the strong one those whose classes lie apart.
constexpr double usual_noise = 0.42;
constexpr double strong_noise = 0.62;
constexpr double strong_dropout = 0.2;
/// Where the classes lie apart, a handful of held-out rows make all the loss. New data differs by
/// more than they do, so a difference below this share of the loss of a guess decides nothing, up
/// to so many rows' worth. More of either would give up real accuracy.
constexpr double negligible_share = 0.0055;
constexpr double most_negligible_rows = 6;
/// In more dimensions, the centres lie so far apart that narrowing changes nothing.
constexpr std::size_t most_features_to_narrow = 64;
/// With this many rows, a model of a few hundred centres does not overfit and needs no smoothing.
constexpr std::size_t many_rows = 100'000;

/// How far the right class is ahead of the best other one, for each place.
std::vector<float> margins_of(const Floats& scores, std::span<const float> targets,
                              std::size_t lines) {
  std::vector<float> margins(targets.size());
  for (std::size_t at = 0; at < targets.size(); ++at) {
    const float* const own = &scores[at / panel_rows * lines * panel_rows + at % panel_rows];
    const auto label = static_cast<std::size_t>(targets[at]);
    float rival = -HUGE_VALF;
    for (std::size_t k = 0; k < lines; ++k) {
      if (k != label) rival = std::max(rival, own[k * panel_rows]);
    }
    margins[at] = lines > 1 ? own[label * panel_rows] - rival : label == 1 ? *own : -*own;
  }
  return margins;
}

double sum_of(std::span<const float> values) {
  return std::accumulate(values.begin(), values.end(), 0.0);
}

/// Each held-out place's weighted loss. A classifier's is the Brier score of its margin, which
/// follows the error rate with less noise. It is taken at the best of a few temperatures, so that a
/// model is not blamed for being too sure.
std::vector<float> held_out_losses(const Floats& scores, const TrainingSet& set) {
  const auto targets = std::span(set.targets).subspan(set.trial_panels * panel_rows);
  const auto weights = std::span(set.weights).last(targets.size());
  std::vector<float> losses(targets.size());
  if (set.classes.empty()) {
    // A wild target is missed by every model, and must not drown the others.
    constexpr float largest_loss = 100;
    for (std::size_t at = 0; at < losses.size(); ++at) {
      const float error = scores[at] - targets[at];
      losses[at] = weights[at] * std::min(error * error, largest_loss);
    }
    return losses;
  }
  const std::vector<float> margins = margins_of(scores, targets, set.scores());
  std::vector<float> best;
  for (const float sharpness : {0.35F, 0.5F, 0.7F, 1.0F, 1.4F, 2.0F}) {
    for (std::size_t at = 0; at < losses.size(); ++at) {
      const float miss = 1 / (1 + std::exp(std::min(sharpness * margins[at], 20.0F)));
      losses[at] = weights[at] * miss * miss;
    }
    if (best.empty() || sum_of(losses) < sum_of(best)) best = losses;
  }
  return best;
}

/// About the held-out loss of a classifier that knows only how often the commonest class occurs. It
/// is 0 for a regression, whose small losses are measured well.
double guessing_loss(const TrainingSet& set) {
  if (set.classes.empty()) return 0;
  std::vector<double> totals(set.classes.size());
  for (std::size_t at = set.trial_panels * panel_rows; at < set.rows.size(); ++at) {
    totals[static_cast<std::size_t>(set.targets[at])] += set.weights[at];
  }
  const double total = std::reduce(totals.begin(), totals.end());
  const double commonest = std::max(0.5, std::ranges::max(totals) / total);
  return total * commonest * (1 - commonest);
}

/// The standard error of the difference of two sums over the same rows.
double paired_error(std::span<const float> a, std::span<const float> b) {
  double squares = 0;
  for (std::size_t at = 0; at < a.size(); ++at) squares += std::pow(a[at] - b[at], 2);
  return std::sqrt(squares);
}

/// The panels of scores that a device would give the held-out rows. It also rounds and clamps their
/// features, which a long tail can make costly under one metric and not under another.
Floats device_scores(const Network& network, const Rounding& rounding, const TrainingSet& set) {
  const CompactTables tables = rounding.tables(network, to_model(network, set), set);
  const Matrix by_row = compact_scores(tables, set.held_out_rows(), 1);
  Floats scores(by_row.values().size());
  for (std::size_t at = 0; at < by_row.rows(); ++at) {
    for (std::size_t k = 0; k < set.scores(); ++k) {
      scores[(at / panel_rows * set.scores() + k) * panel_rows + at % panel_rows] =
          static_cast<float>((by_row(at, k) - set.target_offset) / set.target_spread);
    }
  }
  return scores;
}

}  // namespace

Floats score_panels(const Network& network, const TrainingSet& set, std::size_t first) {
  Exponents exponents;
  exponents.refresh(network);
  Pass pass(network, exponents);
  Floats scratch = blank_panel(set.features());
  Floats scores;
  for (std::size_t index = first; index < set.panels(); ++index) {
    runtime::Context().poll();
    const float* const lines = pass.forward(set.panel(index, scratch));
    scores.insert(scores.end(), lines, lines + set.scores() * panel_rows);
  }
  return scores;
}

Search::Search(const TrainingSet& set, const CompactOptions& options,
               const runtime::Context& context)
    : set_(set), options_(options), context_(context), sizes_(set, options) {
  if (!set.classes.empty() && set.distinct_rows < many_rows) clearances_ = clearances(set, context);

  // A budget that is nearly used at the first size is used whole.
  const std::size_t usual = std::max(first_centers, 2 * set.classes.size());
  std::vector<std::pair<Setting, Lead>> metrics;
  for (const std::size_t metric : sizes_.metrics()) {
    const std::size_t most = sizes_.most_centers(metric);
    const std::size_t centers = options.n_centers != 0 ? std::min(most, most_trial_centers)
                                : most <= 2 * usual    ? most
                                                       : usual;
    metrics.push_back({{metric, centers, clearances_.empty() ? 0 : usual_noise}, {.errors = 1}});
  }
  best_.setting = metrics[0].first;
  if (set.features() <= most_features_to_narrow) {
    // So that it does not win merely by sharpening sooner, which the others would also do in time.
    metrics.emplace_back(best_.setting, Lead{.errors = 2}).first.narrow = true;
  }
  if (set.trial_panels < set.panels()) {
    negligible_ = std::min(negligible_share * guessing_loss(set), most_negligible_rows);
    consider(metrics);
    const bool wants_more = options.n_centers == 0 && choose_size();
    choose_smoothing();
    const std::size_t most = sizes_.most_centers(best_.setting.metric);
    if (wants_more) best_.setting.centers = std::min(most, 2 * best_.setting.centers);
  }
  if (options.n_centers != 0) best_.setting.centers = options.n_centers;
}

bool Search::choose_size() {
  std::size_t most = sizes_.most_centers(best_.setting.metric);
  if (options_.max_bytes == 0 && !set_.classes.empty()) {
    const double hard_rows = best_.loss / static_cast<double>(best_.losses.size()) *
                             static_cast<double>(set_.distinct_rows * set_.scores());
    most = std::clamp(static_cast<std::size_t>(hard_rows / hard_rows_per_center),
                      best_.setting.centers, most);
  }
  const auto sized = [&](std::size_t centers) {
    Setting setting = best_.setting;
    setting.centers = std::min(centers, most);
    const double added =
        (static_cast<double>(setting.centers) - static_cast<double>(best_.setting.centers)) / 256;
    const bool priced = options_.max_bytes == 0 && added > 0;
    return std::pair(setting, priced ? Lead{.errors = 1, .share = gain_per_256_centers * added}
                                     : Lead{.errors = added > 0 ? 0.0 : 1.0});
  };
  const std::size_t first = best_.setting.centers;
  const std::size_t fewer = std::max(first / size_factor, set_.classes.size() + 1);
  double before = best_.loss;
  consider({sized(first * size_factor), sized(std::min(fewer, first))});
  for (std::size_t last = first; best_.setting.centers > last;) {
    last = best_.setting.centers;
    const double gain = 1 - best_.loss / std::exchange(before, best_.loss);
    if (gain < gain_to_go_on) break;
    // A trial that its cost cuts short would not show what the size can do.
    const auto larger = sized(last * size_factor);
    if (cost_of(larger.first) > 0.95 * trial_work) return gain >= gain_to_trust && last < most;
    consider({larger});
  }
  return false;
}

void Search::choose_smoothing() {
  const auto with = [&](double Setting::* part, double value, double errors) {
    Setting setting = best_.setting;
    setting.*part = value;
    return std::pair(setting, Lead{.errors = errors});
  };
  std::vector<std::pair<Setting, Lead>> candidates;
  if (set_.distinct_rows < many_rows) {
    // Where the held-out rows cannot tell, the smoother model is the safer.
    auto smoother = with(&Setting::noise, clearances_.empty() ? 0 : strong_noise, -0.25);
    smoother.first.broad = true;
    consider({with(&Setting::noise, 0, 1), smoother});
    candidates = {with(&Setting::dropout, strong_dropout, 0.5),
                  with(&Setting::effort, 1 / longer_effort, 1)};
  }
  // Where the size is free, the search has already bought accuracy with centres, for less time.
  if (options_.max_bytes != 0 || options_.n_centers != 0) {
    candidates.insert(candidates.begin(), with(&Setting::effort, longer_effort, 1));
  }
  consider(candidates);
  if (best_.setting.effort == longer_effort) {
    consider({with(&Setting::effort, longer_effort * longer_effort, 0.25)});
  }
}

void Search::consider(std::vector<std::pair<Setting, Lead>> candidates) {
  std::erase_if(candidates, [&](const auto& candidate) {
    const double cost = cost_of(candidate.first);
    if (std::ranges::count(tried_, candidate.first) > 0) return true;
    if (!tried_.empty() && spent_ + cost > search_work) return true;
    tried_.push_back(candidate.first);
    spent_ += cost;
    return false;
  });
  std::vector<Trial> trials(candidates.size());
  // Threads do better with a trial each than by sharing each step, unless one trial is most of it.
  double total = 0;
  double largest = 0;
  for (const auto& [setting, lead] : candidates) {
    total += cost_of(setting);
    largest = std::max(largest, cost_of(setting));
  }
  const bool side_by_side = largest < 0.7 * total;
  const auto run_trial = [&](std::size_t i, std::size_t /*member*/, const runtime::Context& team) {
    trials[i] = run(candidates[i].first, team);
  };
  if (side_by_side) runtime::for_each_problem(trials.size(), context_, run_trial);
  for (std::size_t i = 0; !side_by_side && i < trials.size(); ++i) run_trial(i, 0, context_);

  if (best_.losses.empty()) best_ = trials[0];
  Trial* winner = nullptr;
  for (std::size_t i = 0; i < trials.size(); ++i) {
    const auto [errors, share] = candidates[i].second;
    const double lead = best_.loss - trials[i].loss;
    const double doubt = std::abs(errors) * paired_error(best_.losses, trials[i].losses);
    const bool leads =
        lead > (errors == 0 ? 0 : std::copysign(std::max(doubt, negligible_), errors)) &&
        (share == 0 || lead > share * best_.loss);
    if (leads && (winner == nullptr || trials[i].loss < winner->loss)) winner = &trials[i];
  }
  if (winner != nullptr) best_ = std::move(*winner);
}

Shape Search::shape_of(const Setting& setting) const {
  return sizes_.shape(setting.metric, setting.centers);
}

Network Search::start(const Setting& setting, std::size_t panels) const {
  Network network =
      start_network(set_, panels, shape_of(setting), options_.gamma, options_.random_state);
  if (setting.narrow) narrow_to_spacing(network);
  // Broad kernels start at half the usual sharpness.
  if (setting.broad) network.log_sharpness.for_each([&](std::size_t at) { --network.values[at]; });
  return network;
}

Schedule Search::schedule() const { return schedule(best_.setting, false); }

Schedule Search::schedule(const Setting& setting, bool trial) const {
  const std::size_t panels = trial ? set_.trial_panels : set_.panels();
  const auto own = static_cast<double>(panels);
  const double usual = std::min(panels_per_root_row * std::sqrt(own * panel_rows),
                                trial ? most_trial_panels : most_last_panels);
  const double wanted = std::max(setting.effort * usual, trial ? 0 : wanted_passes * own);
  const double affordable =
      (trial ? trial_work : last_run_work) / (shape_of(setting).cost() * panel_rows);
  const double least = std::max(std::min(least_panels, least_passes_of_few_rows * own),
                                trial ? 0 : least_passes * own);
  return {.panels = panels,
          .panels_to_see = static_cast<std::size_t>(std::max(least, std::min(wanted, affordable))),
          .noise = setting.noise,
          .clearances = clearances_,
          .broad = setting.broad,
          .dropout = setting.dropout,
          .rounded = sizes_.integer_shape(setting.metric, setting.centers)};
}

double Search::cost_of(const Setting& setting) const {
  return shape_of(setting).cost() *
         static_cast<double>(schedule(setting, true).panels_to_see * panel_rows);
}

Search::Trial Search::run(const Setting& setting, const runtime::Context& context) const {
  Network network = start(setting, set_.trial_panels);
  const auto rounding = descend(network, set_, schedule(setting, true), options_, context);
  Trial trial{setting, rounding ? device_scores(network, *rounding, set_)
                                : score_panels(network, set_, set_.trial_panels)};
  trial.losses = held_out_losses(trial.scores, set_);
  trial.loss = sum_of(trial.losses);
  return trial;
}

}  // namespace fitlet::compact
