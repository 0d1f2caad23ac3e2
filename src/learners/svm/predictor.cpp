#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <memory>
#include <mutex>

#include "fitlet/error.hpp"
#include "fitlet/svm.hpp"
#include "kernel/expansion.hpp"
#include "learners/common/pairs.hpp"
#include "learners/svm/linear_coef.hpp"
#include "learners/svm/probability.hpp"
#include "linalg/samples.hpp"
#include "runtime/threads.hpp"

namespace fitlet {

namespace {

// From this many decision functions up, a block has only one tile of rows, so that its values take
// a megabyte or so in place of eight. With a lower limit, the vectors are read more often for
// nothing.
constexpr std::size_t most_functions_for_whole_blocks = 20'000;

kernel::ExpansionTerms terms_of(const SvmModel& model) {
  kernel::ExpansionTerms terms{.kernel = model.kernel,
                               .vectors = model.support_vectors,
                               .precomputed_columns = model.support,
                               .coef = model.dual_coef,
                               .intercepts = model.intercept,
                               .group_starts = {0},
                               .function_of = {},
                               .margin = classifies(model.type) ? 1 : std::abs(model.intercept[0])};
  const std::size_t classes = model.classes.size();
  if (model.intercept.size() == 1) {
    terms.group_starts.push_back(model.dual_coef.columns());
    terms.function_of = {0};
  } else if (classes > 2) {
    for (std::size_t own = 0; own < classes; ++own) {
      terms.group_starts.push_back(terms.group_starts.back() + model.n_support[own]);
      for (std::size_t row = 0; row + 1 < classes; ++row) {
        terms.function_of.push_back(static_cast<std::uint32_t>(
            learners::pair_index(own, learners::opponent(own, row), classes)));
      }
    }
  }
  return terms;
}

}  // namespace

struct SvmPredictor::Prepared {
  explicit Prepared(SvmModel valid) : model(std::move(valid)) {}

  /// Made at the first prediction, since a model may only be on its way to a file.
  const kernel::Expansion& expansion(int n_jobs) const {
    std::call_once(
        made_, [&] { expansion_ = std::make_unique<kernel::Expansion>(terms_of(model), n_jobs); });
    return *expansion_;
  }

  SvmModel model;

 private:
  mutable std::once_flag made_;
  mutable std::unique_ptr<kernel::Expansion> expansion_;
};

namespace {

using linalg::RowIndex;

// One thread's buffers for turning a row's decision values into an answer.
struct RowScratch {
  std::vector<int> votes;
  std::vector<double> numbers;
  std::vector<double> scores;
};

// One call's pass over the rows of `x`.
class RowScorer {
 public:
  RowScorer(const SvmModel& model, const kernel::Expansion& expansion, const Samples& x, int n_jobs)
      : model_(model), expansion_(expansion), x_(x), n_jobs_(n_jobs) {
    const bool given = model.kernel.type == KernelType::precomputed;
    if (!model.open_width || (given && x.columns() < model.features)) {
      linalg::require_columns(x, model.features);
    }
    if (x.rows() > std::numeric_limits<RowIndex>::max()) {
      throw InvalidInput("X has 2^32 rows or more; predict them in parts");
    }
    // Other rows are checked as they are read.
    if (given || x.sparse()) linalg::require_valid_samples(x, "X", runtime::Context(n_jobs));
  }

  // Calls use(row, its decision values from float64, own) for each row.
  template <class Use>
  void exact(std::span<const RowIndex> rows, const Use& use) const {
    visit<double>(rows, [&](RowIndex row, std::span<const double> values, double, RowScratch& own) {
      if (!std::ranges::all_of(values, [](double value) { return std::isfinite(value); })) {
        throw InvalidInput(fmt::format(
            "the kernel overflows on row {} of X, which is far from the training data", row));
      }
      use(row, values, own);
    });
  }

  [[nodiscard]] std::vector<RowIndex> all_rows() const { return linalg::row_range(0, x_.rows()); }

  // The winners of the vote. Those that float32 leaves in doubt are settled in float64.
  [[nodiscard]] std::vector<double> winners() const {
    std::vector<double> labels(x_.rows(), std::nan(""));
    std::vector<RowIndex> open = all_rows();
    if (expansion_.float_helps()) {
      visit<float>(open,
                   [&](RowIndex row, std::span<const double> values, double norm, RowScratch& own) {
                     labels[row] = winner(values, expansion_.float_rounding(norm), own.votes);
                   });
      std::erase_if(open, [&](RowIndex row) { return !std::isnan(labels[row]); });
    }
    exact(open, [&](RowIndex row, std::span<const double> values, RowScratch& own) {
      labels[row] = winner(values, 0, own.votes);
    });
    return labels;
  }

 private:
  template <class T, class Use>
  void visit(std::span<const RowIndex> rows, const Use& use) const {
    if (rows.empty()) return;
    expansion_.prepare<T>(n_jobs_);
    const std::size_t functions = model_.intercept.size();
    const runtime::Context team =
        runtime::Context(n_jobs_).for_work(static_cast<double>(rows.size()) * expansion_.cost());
    const std::size_t each =
        runtime::round_up(runtime::divide_up(rows.size(), team.threads()), kernel::tile_rows);
    const std::size_t size = std::min(
        each, functions > most_functions_for_whole_blocks ? kernel::tile_rows : kernel::block_rows);
    std::vector<std::pair<kernel::ExpansionScratch<T>, RowScratch>> buffers(team.threads());
    runtime::parallel_for(
        runtime::divide_up(rows.size(), size), team, [&](std::size_t index, std::size_t member) {
          auto& [scratch, own] = buffers[member];
          const auto block = linalg::block_of(rows, index, size);
          expansion_.evaluate(x_, block, scratch);
          for (std::size_t r = 0; r < block.size(); ++r) {
            use(block[r], std::span(scratch.values).subspan(r * functions, functions),
                sizeof(T) == 4 ? scratch.rows.norms[r] : 0, own);
          }
        });
  }

  // NaN if errors of `rounding` in the kernel values could change the winner.
  double winner(std::span<const double> values, double rounding, std::vector<int>& votes) const {
    const auto wins = [&](std::size_t pair) {
      return values[pair] > rounding * expansion_.mass(pair);
    };
    const auto loses = [&](std::size_t pair) {
      return values[pair] <= -rounding * expansion_.mass(pair);
    };
    const bool one_class = model_.type == SvmType::one_class;
    const std::size_t k = model_.classes.size();
    if (one_class || k == 2) {
      if (wins(0)) return one_class ? 1 : model_.classes[0];
      return !loses(0) ? std::nan("") : one_class ? -1 : model_.classes[1];
    }
    // A class has at least its sure wins, and at most all the pairs that it has not surely lost.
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
  const kernel::Expansion& expansion_;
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
  const RowScorer scorer(model(), prepared_->expansion(n_jobs_), x, n_jobs_);
  std::vector<double> targets(x.rows());
  scorer.exact(scorer.all_rows(), [&](RowIndex row, std::span<const double> values, RowScratch&) {
    targets[row] = values[0];
  });
  return targets;
}

std::vector<double> SvmPredictor::vote(const Samples& x, bool break_ties) const {
  if (regresses(model().type)) throw InvalidInput("a regression model has no classes to vote for");
  const RowScorer scorer(model(), prepared_->expansion(n_jobs_), x, n_jobs_);
  const std::vector<double>& classes = model().classes;
  if (!break_ties || classes.size() <= 2) return scorer.winners();
  std::vector<double> labels(x.rows());
  scorer.exact(scorer.all_rows(),
               [&](RowIndex row, std::span<const double> values, RowScratch& own) {
                 own.scores.resize(classes.size());
                 learners::one_against_rest(values, own.scores, own.numbers);
                 labels[row] = classes[std::ranges::max_element(own.scores) - own.scores.begin()];
               });
  return labels;
}

Matrix SvmPredictor::class_scores(const Samples& x) const {
  if (!classifies(model().type)) throw InvalidInput("only a classifier has scores for classes");
  const RowScorer scorer(model(), prepared_->expansion(n_jobs_), x, n_jobs_);
  Matrix result(x.rows(), model().classes.size());
  scorer.exact(scorer.all_rows(),
               [&](RowIndex row, std::span<const double> values, RowScratch& own) {
                 learners::one_against_rest(values, result.row(row), own.numbers);
               });
  return result;
}

SampleMatrix SvmPredictor::coef() const { return svm::linear_coef(model()); }

Matrix SvmPredictor::decision_function(const Samples& x) const {
  const RowScorer scorer(model(), prepared_->expansion(n_jobs_), x, n_jobs_);
  Matrix result(x.rows(), model().intercept.size());
  scorer.exact(scorer.all_rows(), [&](RowIndex row, std::span<const double> values, RowScratch&) {
    std::ranges::copy(values, result.row(row).begin());
  });
  return result;
}

Matrix SvmPredictor::predict_proba(const Samples& x) const {
  if (regresses(model().type) || model().prob_a.empty()) {
    throw InvalidInput("the model has no class probabilities; fit it with probability on");
  }
  const RowScorer scorer(model(), prepared_->expansion(n_jobs_), x, n_jobs_);
  Matrix result(x.rows(), classifies(model().type) ? model().classes.size() : 2);
  scorer.exact(scorer.all_rows(),
               [&](RowIndex row, std::span<const double> values, RowScratch& own) {
                 svm::probabilities_from(model(), values, result.row(row), own.numbers);
               });
  return result;
}

}  // namespace fitlet
