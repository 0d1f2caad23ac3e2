#include "fitlet/svm_tuning.hpp"

#include <algorithm>
#include <numeric>
#include <optional>

#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "kernel/shared_distances.hpp"
#include "learners/svm/inputs.hpp"
#include "linalg/select_rows.hpp"
#include "pipeline/cross_validation.hpp"
#include "runtime/threads.hpp"

namespace fitlet {
namespace {

using pipeline::CrossValidation;
using Round = CrossValidation::Round;

/// With fewer settings, computing all of a fold's distances costs more than their fits would need.
constexpr std::size_t fewest_settings_to_share = 4;
/// Looking a distance up is not much quicker than computing one from this many dense features.
constexpr double fewest_features_to_share = 60;
/// A sparse entry costs about as much as this many dense features.
constexpr double cost_of_an_entry = 3;

/// The default grid has this many values of C and of gamma, this factor apart.
constexpr std::size_t grid_size = 6;
constexpr double grid_step = 4;
/// It starts at these multiples of the targets' spread, and of the gamma that suits the rows'. The
/// best gamma is seldom far above that one, where each row's kernel sees only the row itself.
constexpr double first_c = 1.0 / 4;
constexpr double first_gamma = 1.0 / 64;

pipeline::Experiment experiment_of(const Samples& x, std::span<const double> y,
                                   const SvmOptions& options, std::span<const Fold> folds,
                                   Scaling scaling, const ValidationOptions& validation) {
  svm::require_valid_options(options);
  SvmOptions with_targets = options;
  with_targets.type = SvmType::epsilon_svr;
  svm::require_valid_training_set(x, y, validation.sample_weight, with_targets);
  return {.x = x,
          .y = {y.data(), y.size(), 1},
          .task = classifies(options.type)  ? Task::classify
                  : regresses(options.type) ? Task::regress
                                            : Task::outliers,
          .folds = folds,
          .scaling = scaling,
          .options = validation,
          .precomputed = options.kernel == KernelType::precomputed,
          // A fit takes rows class by class; so ordered, a pair's values lie together in memory.
          .by_class = classifies(options.type)};
}

/// Runs every fold for every C and gamma. Setting c * gammas + g has the cth C and the gth gamma.
class GridSearch {
 public:
  GridSearch(const pipeline::Experiment& experiment, const SvmOptions& options,
             std::vector<double> cs, std::vector<Gamma> gammas)
      : options_(options),
        cs_(std::move(cs)),
        gammas_(std::move(gammas)),
        validation_(experiment, settings(), options.progress) {
    const runtime::Context context(options.n_jobs);
    // Probabilities change no label, and take five more fits.
    options_.probability =
        options.probability &&
        scoring_named(experiment.options.scoring, experiment.task).needs.probabilities;
    options_.progress = validation_.polling();

    const auto cache_of_each = [&](std::size_t batches) {
      const std::size_t at_once = context.at_most(experiment.folds.size() * batches).threads();
      return options.cache_size / static_cast<double>(at_once);
    };
    const bool share = sharing_pays(experiment, cache_of_each(1));
    const std::size_t batches = share ? 1 : gammas_.size();
    options_.cache_size = cache_of_each(batches);
    validation_.run(batches, context, [&](Round& round, std::size_t batch) {
      validation_.weigh_classes(round, options.class_weight, options.balance_classes);
      if (share) return run_on_shared_distances(round);
      // Large gammas take longest, and usually come last in the list.
      const std::size_t gamma = gammas_.size() - 1 - batch;
      SvmOptions own = options_;
      own.gamma = gammas_[gamma];
      run_path(round, gamma, own, round.train.x, round.test.x);
    });
  }

  [[nodiscard]] std::size_t settings() const { return cs_.size() * gammas_.size(); }
  [[nodiscard]] const CrossValidation& results() const { return validation_; }

 private:
  [[nodiscard]] bool sharing_pays(const pipeline::Experiment& experiment, double cache_size) const {
    if (settings() < fewest_settings_to_share || experiment.precomputed) return false;
    const kernel::Coordinates coordinates(experiment.x, true, false);
    const double features =
        coordinates.rare_entries() + std::min(static_cast<double>(coordinates.depth()),
                                              cost_of_an_entry * coordinates.common_entries());
    // The distances, and the kernel values made from them.
    const double bytes = 2 * sizeof(double) * static_cast<double>(experiment.x.rows()) *
                         static_cast<double>(experiment.folds[0].train.size());
    return features >= fewest_features_to_share && bytes <= cache_size * (1 << 20);
  }

  void run_on_shared_distances(const Round& round) {
    const Kernel widest{options_.kernel, std::ranges::max(gammas_, {}, &Gamma::value).value,
                        options_.degree, options_.coef0};
    const kernel::KernelSpace space(round.train.x, widest, true);
    kernel::KernelPoints<double> points;
    space.pack(round.train.x, linalg::row_range(0, round.train.size()), points);
    const runtime::Context context(options_.n_jobs);
    kernel::SharedDistances train(space, points, round.train.x, context);
    kernel::SharedDistances test(space, points, round.test.x, context);
    SvmOptions own = options_;
    own.kernel = KernelType::precomputed;
    for (std::size_t gamma = 0; gamma < gammas_.size(); ++gamma) {
      const double value = gammas_[gamma].value;
      run_path(round, gamma, own, train.kernel_matrix(value), test.kernel_matrix(value));
    }
  }

  /// Fits each C in increasing order, starting from the solution before it.
  void run_path(const Round& round, std::size_t gamma, SvmOptions options, const Samples& train_x,
                const Samples& test_x) {
    std::vector<std::size_t> order(cs_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t c) { return cs_[c]; });
    std::optional<SvmPredictor> last;
    for (const std::size_t c : order) {
      options.C = cs_[c];
      last.emplace(fit_svm(train_x, round.train.y.values(), options, round.train.weights,
                           last ? &last->model() : nullptr),
                   1);
      validation_.record(round, c * gammas_.size() + gamma, *last, test_x,
                         {last->model().warning, last->model().iterations()});
    }
  }

  SvmOptions options_;
  std::vector<double> cs_;
  std::vector<Gamma> gammas_;
  CrossValidation validation_;
};

std::vector<double> grid_from(double first) {
  std::vector<double> values = {first};
  while (values.size() < grid_size) values.push_back(grid_step * values.back());
  return values;
}

SvmGrid completed(SvmGrid grid, const pipeline::Experiment& experiment, std::span<const double> y,
                  const SvmOptions& options) {
  const std::span<const double> weights = experiment.options.sample_weight;
  if (grid.C.empty()) {
    const double unit = regresses(options.type) ? target_spread(y, weights, &experiment.x) : 1;
    grid.C = options.type == SvmType::nu_svc ? std::vector{options.C} : grid_from(first_c * unit);
  }
  if (!grid.gamma.empty()) return grid;
  if (options.kernel == KernelType::linear || experiment.precomputed) {
    grid.gamma = {options.gamma.value};
    return grid;
  }
  SampleMatrix scaled = linalg::select_rows(experiment.x, linalg::row_range(0, y.size()));
  Scaler::fit(scaled, experiment.scaling, weights).apply(scaled);
  const auto rule = depends_on_distance(options.kernel) ? Gamma::Rule::spread : Gamma::Rule::scale;
  const Kernel suited = svm::kernel_for(scaled, {.gamma = rule, .n_jobs = options.n_jobs}, weights);
  grid.gamma = grid_from(first_gamma * suited.gamma);
  return grid;
}

}  // namespace

bool SvmTuning::best_is_on_edge() const {
  const auto on_edge = [](const std::vector<double>& values, double value) {
    return values.size() > 2 &&
           (value == std::ranges::min(values) || value == std::ranges::max(values));
  };
  return on_edge(grid.C, best_c()) || on_edge(grid.gamma, best_gamma());
}

SvmValidation cross_validate_svm(const Samples& x, std::span<const double> y,
                                 const SvmOptions& options, std::span<const Fold> folds,
                                 Scaling scaling, const ValidationOptions& validation) {
  const GridSearch search(experiment_of(x, y, options, folds, scaling, validation), options,
                          {options.C}, {options.gamma});
  const CrossValidation& results = search.results();
  return {results.score(0), results.predicted(), results.warning()};
}

SvmTuning tune_svm(const Samples& x, std::span<const double> y, const SvmOptions& options,
                   std::span<const Fold> folds, const SvmGrid& grid, Scaling scaling,
                   const ValidationOptions& validation) {
  if (options.type == SvmType::one_class) {
    throw InvalidInput("one_class has no targets to tune against");
  }
  const pipeline::Experiment experiment = experiment_of(x, y, options, folds, scaling, validation);
  pipeline::require_valid_rows(experiment);
  SvmTuning result{completed(grid, experiment, y, options)};
  for (const double c : result.grid.C) require_in_range("C", c);
  for (const double gamma : result.grid.gamma) require_in_range("gamma", gamma);

  SvmOptions by_grid = options;
  by_grid.scale_c = false;
  // Where only C followed the targets' spread, `tol` must go on doing so without it.
  if (!options.scale_epsilon || options.type != SvmType::epsilon_svr) {
    by_grid.tol = resolve(options, y, validation.sample_weight, &x).tol;
  }
  result.tol = by_grid.tol;
  const GridSearch search(experiment, by_grid, result.grid.C,
                          {result.grid.gamma.begin(), result.grid.gamma.end()});
  for (std::size_t setting = 0; setting < search.settings(); ++setting) {
    result.scores.push_back(search.results().score(setting));
    if (result.scores.back().score > result.scores[result.best].score) result.best = setting;
  }
  result.warning = search.results().warning();
  return result;
}

}  // namespace fitlet
