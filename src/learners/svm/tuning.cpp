#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>

#include "fitlet/error.hpp"
#include "fitlet/svm_tuning.hpp"
#include "learners/svm/inputs.hpp"
#include "learners/svm/select_rows.hpp"
#include "learners/svm/shared_distances.hpp"
#include "linalg/samples.hpp"
#include "runtime/threads.hpp"

namespace fitlet {
namespace svm {
namespace {

double mean_of(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double variance_of(std::span<const double> values) {
  const double mean = mean_of(values);
  double sum = 0;
  for (const double value : values) sum += (value - mean) * (value - mean);
  return sum / static_cast<double>(values.size());
}

// Some rows of the data, as one fold's learner sees them.
struct Part {
  SampleMatrix x;
  std::vector<double> y;
};

// One fit and its result on the fold's test rows.
struct Trial {
  double score = 0;
  double error = 0;
  std::vector<double> predicted;
  std::string warning;
};

void require_valid_folds(std::span<const Fold> folds, std::size_t rows) {
  if (folds.empty()) throw InvalidInput("there are no folds");
  for (const Fold& fold : folds) {
    for (const auto* part : {&fold.train, &fold.test}) {
      if (!part->empty() && std::ranges::max(*part) < rows) continue;
      throw InvalidInput(
          fmt::format("each fold needs training rows and test rows, numbered below {}", rows));
    }
  }
}

// Runs every fold for every C and gamma.
class Search {
 public:
  Search(const Samples& x, std::span<const double> y, const SvmOptions& options,
         std::span<const Fold> folds, Scaling scaling, std::vector<double> cs,
         std::vector<Gamma> gammas)
      : x_(x),
        y_(y),
        options_(options),
        folds_(folds),
        scaling_(options.kernel == KernelType::precomputed ? Scaling::none : scaling),
        cs_(std::move(cs)),
        gammas_(std::move(gammas)),
        trials_(cs_.size() * gammas_.size() * folds.size()),
        monitor_(options.progress, trials_.size()) {
    const std::size_t threads = runtime::available_threads(options.n_jobs);
    // Only a classifier's probabilities bear on its predictions.
    options_.probability = options.probability && classifies(options.type);
    options_.cache_size /= static_cast<double>(threads);
    options_.n_jobs = 1;
    options_.progress = [this](const SvmProgress&) {
      monitor_.poll();
      return true;
    };

    const bool share = sharing_pays();
    const std::size_t per_fold = share ? 1 : gammas_.size();
    monitor_.run_tasks(folds.size() * per_fold, threads, [&](std::size_t task, std::size_t) {
      const std::size_t fold = task % folds.size();
      const auto [train, test] = parts_of(folds[fold]);
      if (share) return run_on_shared_distances(fold, train, test);
      // Large gammas take longest, and usually come last in the list.
      const std::size_t gamma = per_fold - 1 - task / folds.size();
      SvmOptions own = options_;
      own.gamma = gammas_[gamma];
      run_path(fold, gamma, own, {train.x, test.x}, train.y, test.y);
    });
  }

  [[nodiscard]] std::size_t settings() const { return cs_.size() * gammas_.size(); }

  [[nodiscard]] std::span<const Trial> trials(std::size_t setting) const {
    return std::span(trials_).subspan(setting * folds_.size(), folds_.size());
  }

  [[nodiscard]] SvmScore score(std::size_t setting) const {
    SvmScore result;
    for (const Trial& trial : trials(setting)) {
      result.fold_scores.push_back(trial.score);
      result.error += trial.error / static_cast<double>(folds_.size());
    }
    result.score = mean_of(result.fold_scores);
    return result;
  }

  [[nodiscard]] std::string warning() const {
    const auto stopped = [](const Trial& trial) { return !trial.warning.empty(); };
    const auto first = std::ranges::find_if(trials_, stopped);
    if (first == trials_.end()) return {};
    return fmt::format("in {} of {} fits: {}", std::ranges::count_if(trials_, stopped),
                       trials_.size(), first->warning);
  }

 private:
  struct TrainAndTest {
    Samples train;
    Samples test;
  };

  // Looking a value up is not much quicker than computing one from a few dozen features.
  [[nodiscard]] bool sharing_pays() const {
    if (settings() < 4 || options_.kernel == KernelType::precomputed) return false;
    const auto rows = static_cast<double>(x_.rows());
    const Coordinates coordinates(x_, true, false);
    const double entries =
        coordinates.rare_entries() +
        std::min(static_cast<double>(coordinates.depth()), 3 * coordinates.common_entries());
    const double bytes = 2 * sizeof(double) * rows * static_cast<double>(folds_[0].train.size());
    return entries >= 60 && bytes <= options_.cache_size * (1 << 20);
  }

  [[nodiscard]] std::pair<Part, Part> parts_of(Fold fold) {
    // A fit takes rows class by class anyway; so ordered, a pair's values lie together in memory.
    if (classifies(options_.type)) {
      std::ranges::sort(fold.train, {}, [&](Row row) { return std::pair(y_[row], row); });
    }
    const auto part = [&](std::span<const Row> rows) {
      Part result;
      for (const Row row : rows) result.y.push_back(y_[row]);
      if (options_.kernel != KernelType::precomputed) {
        result.x = select_rows(x_, rows);
        return result;
      }
      Matrix& values = result.x.emplace<Matrix>(rows.size(), fold.train.size());
      for (std::size_t i = 0; i < values.rows(); ++i) {
        for (std::size_t j = 0; j < values.columns(); ++j) {
          values(i, j) = (*x_.dense())(rows[i], fold.train[j]);
        }
      }
      return result;
    };
    std::pair parts{part(fold.train), part(fold.test)};
    monitor_.poll();
    const Scaler scaler = Scaler::fit(parts.first.x, scaling_);
    monitor_.poll();
    scaler.apply(parts.first.x);
    scaler.apply(parts.second.x);
    return parts;
  }

  void run_on_shared_distances(std::size_t fold, const Part& train, const Part& test) {
    const Kernel widest{options_.kernel, std::ranges::max(gammas_, {}, &Gamma::value).value,
                        options_.degree, options_.coef0};
    const KernelSpace space(train.x, widest, true);
    KernelPoints<double> points;
    space.pack(train.x, row_range(0, train.y.size()), points);
    SharedDistances train_distances(space, points, train.x, monitor_);
    SharedDistances test_distances(space, points, test.x, monitor_);
    SvmOptions own = options_;
    own.kernel = KernelType::precomputed;
    for (std::size_t gamma = 0; gamma < gammas_.size(); ++gamma) {
      const double value = gammas_[gamma].value;
      run_path(fold, gamma, own,
               {train_distances.kernel_matrix(value), test_distances.kernel_matrix(value)}, train.y,
               test.y);
    }
  }

  // Fits each C in increasing order, starting from the solution before it.
  void run_path(std::size_t fold, std::size_t gamma, SvmOptions options, const TrainAndTest& x,
                std::span<const double> train_y, std::span<const double> test_y) {
    std::vector<std::size_t> order(cs_.size());
    std::iota(order.begin(), order.end(), 0);
    std::ranges::sort(order, {}, [&](std::size_t c) { return cs_[c]; });
    const bool one_label =
        classifies(options.type) && std::ranges::count(train_y, train_y[0]) == std::ssize(train_y);
    std::optional<SvmPredictor> last;
    for (const std::size_t c : order) {
      Trial& trial = trials_[(c * gammas_.size() + gamma) * folds_.size() + fold];
      options.C = cs_[c];
      if (one_label) {
        trial.predicted.assign(test_y.size(), train_y[0]);
      } else {
        last.emplace(fit_svm(x.train, train_y, options, {}, last ? &last->model() : nullptr), 1);
        trial.predicted = predict(*last, x.test);
        trial.warning = last->model().warning;
        monitor_.add_iterations(last->model().iterations());
      }
      mark(trial, test_y);
      if (settings() > 1) trial.predicted = std::vector<double>();
      monitor_.finish_problem();
    }
  }

  // A few rows at a time, so that a cancellation need not wait for all.
  std::vector<double> predict(const SvmPredictor& predictor, const Samples& x) {
    constexpr std::size_t step = 16 * block_rows;
    std::vector<double> predicted;
    for (std::size_t first = 0; first < x.rows(); first += step) {
      const std::size_t count = std::min(step, x.rows() - first);
      SparseView sparse = x.sparse() ? *x.sparse() : SparseView();
      if (x.sparse()) sparse.row_starts = sparse.row_starts.subspan(first, count + 1);
      const Samples part = x.sparse() ? Samples(sparse) : x.dense()->slice_rows(first, count);
      std::ranges::copy(predictor.predict(part), std::back_inserter(predicted));
      monitor_.poll();
    }
    return predicted;
  }

  void mark(Trial& trial, std::span<const double> truth) const {
    const bool regression = regresses(options_.type);
    for (std::size_t i = 0; i < truth.size(); ++i) {
      const double miss = trial.predicted[i] - truth[i];
      trial.error += regression ? miss * miss : miss != 0 ? 1 : 0;
    }
    trial.error /= static_cast<double>(truth.size());
    const double baseline = regression ? variance_of(truth) : 1;
    trial.score = baseline > 0 ? 1 - trial.error / baseline : trial.error == 0 ? 1 : 0;
  }

  const Samples& x_;
  std::span<const double> y_;
  SvmOptions options_;
  std::span<const Fold> folds_;
  Scaling scaling_;
  std::vector<double> cs_;
  std::vector<Gamma> gammas_;
  std::vector<Trial> trials_;
  Monitor monitor_;
};

// Checks all of the data first, so that a message names the caller's row and not a fold's.
void require_valid_search(const Samples& x, std::span<const double> y, const SvmOptions& options,
                          std::span<const Fold> folds) {
  require_valid_options(options);
  SvmOptions with_targets = options;
  with_targets.type = SvmType::epsilon_svr;
  require_valid_training_set(x, y, {}, with_targets);
  if (x.dense()) linalg::require_valid_samples(x, "X");
  require_valid_folds(folds, x.rows());
  if (classifies(options.type) && std::ranges::count(y, y[0]) == std::ssize(y)) {
    throw InvalidInput("y has only 1 class, and a classifier needs two or more");
  }
}

std::vector<double> six_from(double first) {
  return {first, 4 * first, 16 * first, 64 * first, 256 * first, 1024 * first};
}

SvmGrid complete(SvmGrid grid, const Samples& x, std::span<const double> y,
                 const SvmOptions& options, Scaling scaling) {
  if (grid.C.empty()) {
    const double spread = regresses(options.type) ? std::sqrt(variance_of(y)) : 0;
    grid.C = options.type == SvmType::nu_svc ? std::vector{options.C}
                                             : six_from((spread > 0 ? spread : 1) / 4);
  }
  if (!grid.gamma.empty()) return grid;
  if (options.kernel == KernelType::linear || options.kernel == KernelType::precomputed) {
    grid.gamma = {options.gamma.value};
    return grid;
  }
  SampleMatrix scaled = select_rows(x, row_range(0, x.rows()));
  Scaler::fit(scaled, scaling).apply(scaled);
  const auto rule = depends_on_distance(options.kernel) ? Gamma::Rule::spread : Gamma::Rule::scale;
  grid.gamma = six_from(kernel_for(scaled, {.gamma = rule, .n_jobs = options.n_jobs}).gamma / 64);
  return grid;
}

}  // namespace
}  // namespace svm

SvmValidation cross_validate_svm(const Samples& x, std::span<const double> y,
                                 const SvmOptions& options, std::span<const Fold> folds,
                                 Scaling scaling) {
  svm::require_valid_search(x, y, options, folds);
  const svm::Search search(x, y, options, folds, scaling, {options.C}, {options.gamma});
  SvmValidation result{search.score(0), std::vector(y.size(), std::nan("")), search.warning()};
  for (std::size_t fold = 0; fold < folds.size(); ++fold) {
    for (std::size_t i = 0; i < folds[fold].test.size(); ++i) {
      result.predicted[folds[fold].test[i]] = search.trials(0)[fold].predicted[i];
    }
  }
  return result;
}

SvmTuning tune_svm(const Samples& x, std::span<const double> y, const SvmOptions& options,
                   std::span<const Fold> folds, const SvmGrid& grid, Scaling scaling) {
  if (options.type == SvmType::one_class) {
    throw InvalidInput("one_class has no targets to tune against");
  }
  svm::require_valid_search(x, y, options, folds);
  SvmTuning result;
  result.grid = svm::complete(grid, x, y, options, scaling);
  for (const double c : result.grid.C) svm::require_valid_options({.C = c});
  for (const double gamma : result.grid.gamma) svm::require_valid_options({.gamma = gamma});

  SvmOptions plain = options;
  plain.probability = false;
  const svm::Search search(x, y, plain, folds, scaling, result.grid.C,
                           {result.grid.gamma.begin(), result.grid.gamma.end()});
  for (std::size_t setting = 0; setting < search.settings(); ++setting) {
    result.scores.push_back(search.score(setting));
    if (result.scores.back().score > result.scores[result.best].score) result.best = setting;
  }
  result.warning = search.warning();
  return result;
}

}  // namespace fitlet
