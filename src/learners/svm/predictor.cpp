#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>

#include "fitlet/error.hpp"
#include "fitlet/svm.hpp"
#include "learners/common/pairs.hpp"
#include "learners/svm/decisions.hpp"
#include "learners/svm/linear_coef.hpp"
#include "learners/svm/probability.hpp"
#include "linalg/samples.hpp"
#include "runtime/threads.hpp"

namespace fitlet {

struct SvmPredictor::Prepared {
  explicit Prepared(SvmModel valid) : model(std::move(valid)) {}

  /// Made at the first prediction, since a model may only be on its way to a file.
  const svm::Decisions& decisions(int n_jobs) const {
    std::call_once(made_, [&] { decisions_ = std::make_unique<svm::Decisions>(model, n_jobs); });
    return *decisions_;
  }

  SvmModel model;

 private:
  mutable std::once_flag made_;
  mutable std::unique_ptr<svm::Decisions> decisions_;
};

namespace {

using svm::Row;

// One thread's buffers for turning a row's decision values into an answer.
struct Tally {
  std::vector<int> votes;
  std::vector<double> numbers;
  std::vector<double> scores;
};

// One call's walk over the rows of `x`.
class Walk {
 public:
  Walk(const SvmModel& model, const svm::Decisions& decisions, const Samples& x, int n_jobs)
      : model_(model), decisions_(decisions), x_(x), n_jobs_(n_jobs) {
    const bool given = model.kernel.type == KernelType::precomputed;
    if (!model.open_width || (given && x.columns() < model.features)) {
      linalg::require_columns(x, model.features);
    }
    if (x.rows() > std::numeric_limits<Row>::max()) {
      throw InvalidInput("X has 2^32 rows or more; predict them in parts");
    }
    // Other rows are checked as they are read.
    if (given || x.sparse()) linalg::require_valid_samples(x, "X", n_jobs);
  }

  // Calls use(row, its decision values from float64, tally) for each row.
  template <class Use>
  void exact(std::span<const Row> rows, const Use& use) const {
    visit<double>(rows, [&](Row row, std::span<const double> values, double, Tally& tally) {
      if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) {
        throw InvalidInput(fmt::format(
            "the kernel overflows on row {} of X, which is far from the training data", row));
      }
      use(row, values, tally);
    });
  }

  [[nodiscard]] std::vector<Row> all_rows() const { return svm::row_range(0, x_.rows()); }

  // The winners of the vote. Those that float32 leaves in doubt are settled in float64.
  [[nodiscard]] std::vector<double> winners() const {
    std::vector<double> labels(x_.rows(), std::nan(""));
    std::vector<Row> open = all_rows();
    if (decisions_.float_helps()) {
      visit<float>(open, [&](Row row, std::span<const double> values, double norm, Tally& tally) {
        labels[row] = winner(values, decisions_.float_rounding(norm), tally.votes);
      });
      std::erase_if(open, [&](Row row) { return !std::isnan(labels[row]); });
    }
    exact(open, [&](Row row, std::span<const double> values, Tally& tally) {
      labels[row] = winner(values, 0, tally.votes);
    });
    return labels;
  }

 private:
  template <class T, class Use>
  void visit(std::span<const Row> rows, const Use& use) const {
    if (rows.empty()) return;
    decisions_.prepare<T>(n_jobs_);
    const std::size_t functions = model_.intercept.size();
    const std::size_t threads =
        runtime::threads_for(static_cast<double>(rows.size()) * decisions_.cost(), n_jobs_);
    const std::size_t share = runtime::round_up(runtime::divide_up(rows.size(), threads), 6);
    const std::size_t size = std::min(share, functions > 20'000 ? 6 : svm::block_rows);
    std::vector<std::pair<svm::DecisionScratch<T>, Tally>> buffers(threads);
    runtime::parallel_for(
        runtime::divide_up(rows.size(), size), threads, [&](std::size_t index, std::size_t member) {
          auto& [scratch, tally] = buffers[member];
          const auto block = svm::block_of(rows, index, size);
          decisions_.evaluate(x_, block, scratch);
          for (std::size_t r = 0; r < block.size(); ++r) {
            use(block[r], std::span(scratch.values).subspan(r * functions, functions),
                sizeof(T) == 4 ? scratch.rows.norms[r] : 0, tally);
          }
        });
  }

  // NaN if errors of `rounding` in the kernel values could change the winner.
  double winner(std::span<const double> values, double rounding, std::vector<int>& votes) const {
    const auto wins = [&](std::size_t pair) {
      return values[pair] > rounding * decisions_.mass(pair);
    };
    const auto loses = [&](std::size_t pair) {
      return values[pair] <= -rounding * decisions_.mass(pair);
    };
    const bool one_class = model_.type == SvmType::one_class;
    const std::size_t k = model_.classes.size();
    if (one_class || k == 2) {
      if (wins(0)) return one_class ? 1 : model_.classes[0];
      return !loses(0) ? std::nan("") : one_class ? -1 : model_.classes[1];
    }
    votes.assign(2 * k, 0);
    int* sure = votes.data();
    int* lost = sure + k;
    for (std::size_t i = 0, pair = 0; i < k; ++i) {
      int own_wins = 0;
      int own_losses = 0;
      for (std::size_t j = i + 1; j < k; ++j, ++pair) {
        const int won = wins(pair);
        const int beaten = loses(pair);
        own_wins += won;
        own_losses += beaten;
        sure[j] += beaten;
        lost[j] += won;
      }
      sure[i] += own_wins;
      lost[i] += own_losses;
    }
    const auto best = static_cast<std::size_t>(std::max_element(sure, sure + k) - sure);
    for (std::size_t other = 0; other < k; ++other) {
      const int most = static_cast<int>(k) - 1 - lost[other];
      if (other < best ? most >= sure[best] : other > best && most > sure[best])
        return std::nan("");
    }
    return model_.classes[best];
  }

  const SvmModel& model_;
  const svm::Decisions& decisions_;
  const Samples& x_;
  int n_jobs_;
};

}  // namespace

SvmPredictor::SvmPredictor(SvmModel model, int n_jobs) : n_jobs_(n_jobs) {
  validate(model);
  prepared_ = std::make_shared<const Prepared>(std::move(model));
}

const SvmModel& SvmPredictor::model() const { return prepared_->model; }

std::vector<double> SvmPredictor::predict(const Samples& x) const {
  if (!regresses(model().type)) return vote(x, model().break_ties);
  const Walk walk(model(), prepared_->decisions(n_jobs_), x, n_jobs_);
  std::vector<double> targets(x.rows());
  walk.exact(walk.all_rows(),
             [&](Row row, std::span<const double> values, Tally&) { targets[row] = values[0]; });
  return targets;
}

std::vector<double> SvmPredictor::vote(const Samples& x, bool break_ties) const {
  if (regresses(model().type)) throw InvalidInput("a regression model has no classes to vote for");
  const Walk walk(model(), prepared_->decisions(n_jobs_), x, n_jobs_);
  const std::vector<double>& classes = model().classes;
  if (!break_ties || classes.size() <= 2) return walk.winners();
  std::vector<double> labels(x.rows());
  walk.exact(walk.all_rows(), [&](Row row, std::span<const double> values, Tally& tally) {
    tally.scores.resize(classes.size());
    learners::one_against_rest(values, tally.scores, tally.numbers);
    labels[row] = classes[std::ranges::max_element(tally.scores) - tally.scores.begin()];
  });
  return labels;
}

Matrix SvmPredictor::class_scores(const Samples& x) const {
  if (!classifies(model().type)) throw InvalidInput("only a classifier has scores for classes");
  const Walk walk(model(), prepared_->decisions(n_jobs_), x, n_jobs_);
  Matrix result(x.rows(), model().classes.size());
  walk.exact(walk.all_rows(), [&](Row row, std::span<const double> values, Tally& tally) {
    learners::one_against_rest(values, result.row(row), tally.numbers);
  });
  return result;
}

SampleMatrix SvmPredictor::coef() const { return svm::linear_coef(model()); }

Matrix SvmPredictor::decision_function(const Samples& x) const {
  const Walk walk(model(), prepared_->decisions(n_jobs_), x, n_jobs_);
  Matrix result(x.rows(), model().intercept.size());
  walk.exact(walk.all_rows(), [&](Row row, std::span<const double> values, Tally&) {
    std::ranges::copy(values, result.row(row).begin());
  });
  return result;
}

Matrix SvmPredictor::predict_proba(const Samples& x) const {
  if (regresses(model().type) || model().prob_a.empty()) {
    throw InvalidInput("the model has no class probabilities; fit it with probability on");
  }
  const Walk walk(model(), prepared_->decisions(n_jobs_), x, n_jobs_);
  Matrix result(x.rows(), classifies(model().type) ? model().classes.size() : 2);
  walk.exact(walk.all_rows(), [&](Row row, std::span<const double> values, Tally& tally) {
    svm::probabilities_from(model(), values, result.row(row), tally.numbers);
  });
  return result;
}

}  // namespace fitlet
