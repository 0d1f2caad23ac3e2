#include "fitlet/word_lengths.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>

#include "fitlet/error.hpp"
#include "learners/fixed/inputs.hpp"
#include "learners/fixed/one_against_one.hpp"
#include "learners/svm/select_rows.hpp"
#include "runtime/threads.hpp"

namespace fitlet {
namespace {

FormatScore score_fold(const Samples& x, std::span<const double> y, const FixedSvmOptions& options,
                       const Fold& fold, Scaling scaling, bool floating) {
  SampleMatrix train = svm::select_rows(x, fold.train);
  SampleMatrix test = svm::select_rows(x, fold.test);
  const Scaler scaler = Scaler::fit(train, scaling);
  scaler.apply(train);
  scaler.apply(test);
  std::vector<double> labels;
  labels.reserve(fold.train.size());
  for (const std::uint32_t row : fold.train) labels.push_back(y[row]);

  FormatScore score;
  const auto record = [&](const auto& fitted) {
    const std::vector<double> predicted = fitted.predict(test);
    for (std::size_t i = 0; i < predicted.size(); ++i) {
      if (predicted[i] != y[fold.test[i]]) score.error += 1 / static_cast<double>(predicted.size());
    }
    score.iterations = static_cast<double>(fitted.model().iterations());
    score.converged = fitted.model().converged() ? 1 : 0;
    score.warning = fitted.model().warning;
  };
  if (floating) {
    record(SvmPredictor(fit_floating_svm(train, labels, options), options.n_jobs));
  } else {
    const FixedPointSvm fitted = fit_fixed_svm(train, labels, options);
    record(fitted);
    score.overflowed = fitted.faults().overflowed ? 1 : 0;
  }
  return score;
}

void add_memory(const Samples& x, std::span<const double> y, FormatScore& score) {
  const FixedFormat& format = *score.format;
  const std::size_t classes = std::set(y.begin(), y.end()).size();
  const auto input_bits = static_cast<std::uint64_t>(format.input_bits());
  score.memory_bits = x.rows() * (x.columns() * input_bits + (classes - 1) * format.word_bits() +
                                  format.f_bits() + std::bit_width(classes - 1));
  score.device_bytes = x.rows() * (x.columns() * std::bit_ceil((input_bits + 7) / 8) + 1) +
                       4 * embedded::fixed_svm_words(x.rows(), classes);
}

std::vector<int> widths_to_try(const SweepOptions& sweep, int int_bits) {
  std::set<int> widths(sweep.widths.begin(), sweep.widths.end());
  for (const int width : widths) {
    if (width > int_bits && width <= 32) continue;
    throw InvalidInput(fmt::format("with {} integer bits, a width must be from {} to 32, got {}",
                                   int_bits, int_bits + 1, width));
  }
  if (widths.empty()) {
    widths.insert(32);
    for (int width = 30; width >= int_bits + 6; width -= 2) widths.insert(width);
  }
  return {widths.begin(), widths.end()};
}

}  // namespace

FormatScore cross_validate_fixed_svm(const Samples& x, std::span<const double> y,
                                     const FixedSvmOptions& options, std::span<const Fold> folds,
                                     Scaling scaling, bool floating) {
  const fixed::OneAgainstOne checked(x, y);
  const auto is_row = [&](std::uint32_t row) { return row < x.rows(); };
  if (folds.empty() || !std::ranges::all_of(folds, [&](const Fold& fold) {
        return std::ranges::all_of(fold.train, is_row) && std::ranges::all_of(fold.test, is_row);
      })) {
    throw InvalidInput("the folds do not suit the rows");
  }
  std::vector<FormatScore> scores(folds.size());
  const std::size_t threads = std::min(folds.size(), runtime::available_threads(options.n_jobs));
  runtime::parallel_for(folds.size(), threads, [&](std::size_t index, std::size_t member) {
    FixedSvmOptions own = options;
    own.cache_size /= static_cast<double>(threads);
    if (member != 0) own.progress = {};
    scores[index] = score_fold(x, y, own, folds[index], scaling, floating);
  });

  FormatScore total{.C = options.C, .gamma = options.gamma};
  for (const FormatScore& score : scores) {
    total.error += score.error / static_cast<double>(folds.size());
    total.iterations += score.iterations / static_cast<double>(folds.size());
    total.converged += score.converged;
    total.overflowed += score.overflowed;
    if (total.warning.empty()) total.warning = score.warning;
  }
  if (!floating) {
    total.format = options.format.resolved();
    add_memory(x, y, total);
  }
  return total;
}

FormatScore tune_fixed_svm(const Samples& x, std::span<const double> y, FixedSvmOptions options,
                           std::span<const Fold> folds, SvmGrid grid, Scaling scaling,
                           bool floating) {
  if (grid.C.empty()) {
    grid.C = {0.25, 1, 4, 16};
    std::erase_if(grid.C,
                  [&](double c) { return c > 1 && std::ilogb(c) + 2 > options.format.int_bits; });
  }
  if (grid.gamma.empty()) grid.gamma = {1.0 / 64, 1.0 / 16, 0.25, 1, 4};
  std::optional<FormatScore> best;
  for (const double c : grid.C) {
    for (const double gamma : grid.gamma) {
      options.C = c;
      options.gamma = gamma;
      const FormatScore score = cross_validate_fixed_svm(x, y, options, folds, scaling, floating);
      if (!best ||
          std::pair(score.converged, -score.error) > std::pair(best->converged, -best->error)) {
        best = score;
      }
    }
  }
  return *best;
}

WordLengthSweep sweep_word_lengths(const Samples& x, std::span<const double> y,
                                   const FixedSvmOptions& options, std::span<const Fold> folds,
                                   const SweepOptions& sweep) {
  FixedFormat widest = options.format;
  widest.frac_bits = 32 - std::clamp(widest.int_bits, 0, 32);
  widest.guard_bits = std::min(widest.guard_bits, 0);
  validate(widest);
  if (!(sweep.margin >= 0)) throw InvalidInput("margin must be 0 or more");
  const std::vector<int> widths = widths_to_try(sweep, options.format.int_bits);

  WordLengthSweep result;
  FixedSvmOptions trial = options;
  if (options.progress) {
    trial.progress = [&](SvmProgress progress) {
      progress.problems_done = result.words.size();
      progress.problems = widths.size() + 1;
      return options.progress(progress);
    };
  }
  result.floating = cross_validate_fixed_svm(x, y, trial, folds, sweep.scaling, true);
  result.floating.safe = result.floating.converged == folds.size();
  const auto score = [&](const FixedFormat& format) {
    if (trial.progress && !trial.progress({})) throw Cancelled();
    trial.format = format;
    FormatScore made{.format = format.resolved()};
    try {
      made = cross_validate_fixed_svm(x, y, trial, folds, sweep.scaling);
    } catch (const InvalidInput& refusal) {
      // Floating point took the same data and options, so the format is the cause.
      made.refusal = refusal.what();
    }
    made.safe =
        made.converged == folds.size() && made.error <= result.floating.error + sweep.margin;
    return made;
  };

  for (const int width : widths) {
    FixedFormat format = options.format;
    format.frac_bits = width - format.int_bits;
    format.guard_bits = std::min(format.guard_bits, format.most_guard_bits());
    result.words.push_back(score(format));
  }
  if (!result.words.back().refusal.empty()) throw InvalidInput(result.words.back().refusal);
  for (std::size_t index = widths.size(); index > 0 && result.words[index - 1].safe; --index) {
    result.smallest_word = index - 1;
  }
  if (!result.smallest_word) return result;

  result.smallest = result.words[*result.smallest_word].format;
  for (FixedFormat format = *result.smallest; format.input_frac_bits > 0;) {
    --format.input_frac_bits;
    result.inputs.push_back(score(format));
    if (!result.inputs.back().safe) break;
    result.smallest = format;
  }
  return result;
}

}  // namespace fitlet
