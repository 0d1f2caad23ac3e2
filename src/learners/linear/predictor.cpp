#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <cmath>
#include <numeric>
#include <utility>

#include "fitlet/error.hpp"
#include "fitlet/linear.hpp"
#include "fitlet/options.hpp"
#include "learners/linear/score_kernels.hpp"
#include "linalg/rows.hpp"
#include "linalg/samples.hpp"
#include "linalg/sparse_products.hpp"
#include "runtime/threads.hpp"

namespace fitlet {
namespace {

/// A block of rows holds about this many values, so that it stays in a core's cache while it is
/// checked or converted; with far fewer, handing out blocks would show.
constexpr std::size_t values_per_block = std::size_t{1} << 15;

/// Reading a value from memory takes as long as this many multiply-adds.
constexpr double multiply_adds_per_read = 8;

/// Below this much work, even asking how many threads there are would show.
constexpr double least_work_for_threads = 1e6;

void require_valid_map(const Samples& x, const MatrixView& weights,
                       std::span<const double> intercept) {
  linalg::require_columns(x, weights.rows());
  const bool packed =
      weights.type() == ElementType::float64 &&
      (weights.columns() == 1 || weights.column_stride() == 1) &&
      (weights.rows() == 1 || std::cmp_equal(weights.row_stride(), weights.columns()));
  if (!packed || weights.columns() != intercept.size() || intercept.empty() ||
      weights.rows() == 0) {
    throw InvalidInput(fmt::format(
        "the weights must be row-major float64, with a column for each of the {} intercepts",
        intercept.size()));
  }
  const SparseView* const sparse = x.sparse();
  if (sparse != nullptr && sparse->rows() > 0 &&
      (sparse->row_starts.front() < 0 || sparse->row_starts.back() > std::ssize(sparse->indices) ||
       sparse->indices.size() != sparse->values.size() ||
       !linalg::never_falls(sparse->row_starts))) {
    linalg::require_valid_samples(x, "X");
  }
}

/// Calls take(first, count, scores) for blocks of the rows' scores, side by side. They are written
/// into `all`, unless that is null.
template <class Take>
void score_blocks(const Samples& x, const MatrixView& weights, std::span<const double> intercept,
                  int n_jobs, double* all, const Take& take) {
  if (x.rows() == 0) return;
  const auto* const start = static_cast<const double*>(
      weights.visit_row(0, [](const auto* row) { return static_cast<const void*>(row); }));
  const linear::ScoreWeights map{start, intercept.data(), weights.rows(), weights.columns()};
  const MatrixView* const dense = x.dense();
  const std::size_t values = dense != nullptr ? x.rows() * x.columns() : x.sparse()->values.size();
  const std::size_t block =
      runtime::padded(1 + values_per_block / (values / x.rows() + map.scores));
  const double work = static_cast<double>(values) * (dense != nullptr ? 1 : 3) *
                      (multiply_adds_per_read + static_cast<double>(map.scores));
  const runtime::Context team =
      work < least_work_for_threads ? runtime::Context() : runtime::Context(n_jobs).for_work(work);

  const bool converts =
      dense != nullptr && (dense->type() == ElementType::uint8 || dense->column_stride() != 1);
  const std::vector<double> no_shift(converts ? x.columns() : 0);
  struct Scratch {
    runtime::UnsetVector<double> rows;
    runtime::UnsetVector<double> scores;
  };
  std::vector<Scratch> scratch(team.threads());
  std::atomic<bool> valid = true;
  const auto score = [&](std::size_t index, std::size_t member) {
    const std::size_t first = index * block;
    const std::size_t count = std::min(block, x.rows() - first);
    double* const out = all != nullptr
                            ? all + first * map.scores
                            : runtime::as_scratch(scratch[member].scores, count * map.scores);
    bool finite = false;
    if (converts) {
      double* const rows = runtime::as_scratch(scratch[member].rows, count * x.columns());
      linalg::load_rows(dense->slice_rows(first, count), no_shift.data(), rows, x.columns());
      finite = linear::score_rows(MatrixView(rows, count, x.columns()), map, out);
    } else if (dense != nullptr) {
      finite = linear::score_rows(dense->slice_rows(first, count), map, out);
    } else {
      finite = linear::score_rows(linalg::slice_rows(*x.sparse(), first, first + count), map, out);
    }
    if (finite) return take(first, count, out);
    valid = false;
  };
  runtime::parallel_for(runtime::divide_up(x.rows(), block), team, score);
  if (valid) return;
  // A value that is not finite spoils a score, so the rows are searched only now.
  linalg::require_valid_samples(x, "X");
  throw InvalidInput("a score is not finite, because a weight of the model is not or is too large");
}

}  // namespace

Matrix linear_scores(const Samples& x, const MatrixView& weights, std::span<const double> intercept,
                     int n_jobs) {
  require_valid_map(x, weights, intercept);
  Matrix scores = Matrix::unset(x.rows(), weights.columns());
  score_blocks(x, weights, intercept, n_jobs, scores.values().data(),
               [](std::size_t /*first*/, std::size_t /*count*/, const double* /*scores*/) {});
  return scores;
}

std::vector<std::int64_t> linear_classes(const Samples& x, const MatrixView& weights,
                                         std::span<const double> intercept, int n_jobs) {
  require_valid_map(x, weights, intercept);
  std::vector<std::int64_t> places(x.rows());
  const std::size_t width = weights.columns();
  const auto choose = [&](std::size_t first, std::size_t count, const double* scores) {
    if (width == 1) {
      std::transform(scores, scores + count, &places[first],
                     [](double score) { return score > 0; });
      return;
    }
    for (std::size_t i = first; i < first + count; ++i, scores += width) {
      std::int64_t best = 0;
      double highest = scores[0];
      for (std::size_t k = 1; k < width; ++k) {
        best = scores[k] > highest ? static_cast<std::int64_t>(k) : best;
        highest = std::max(highest, scores[k]);
      }
      places[i] = best;
    }
  };
  score_blocks(x, weights, intercept, n_jobs, nullptr, choose);
  return places;
}

Matrix linear_probabilities(const Matrix& scores, std::span<const double> prob_a,
                            std::span<const double> prob_b) {
  const std::size_t width = scores.columns();
  if (prob_a.size() != width || prob_b.size() != width) {
    throw InvalidInput(fmt::format("this model has no probabilities; fit it with {}",
                                   spelled("probability", "true")));
  }
  Matrix probabilities = Matrix::unset(scores.rows(), std::max<std::size_t>(width, 2));
  for (std::size_t i = 0; i < scores.rows(); ++i) {
    const std::span<double> row = probabilities.row(i);
    for (std::size_t k = 0; k < width; ++k) row[k] = prob_a[k] * scores(i, k) + prob_b[k];
    if (width == 1) row[1] = std::exchange(row[0], -row[0]);
    // 1 / (1 + exp(z)), times a common factor that keeps the largest from underflowing.
    const double shift = std::max(std::ranges::min(row), 0.0);
    const double one = std::exp(-shift);
    for (double& value : row) value = 1 / (one + std::exp(value - shift));
    const double total = std::accumulate(row.begin(), row.end(), 0.0);
    for (double& value : row) value /= total;
  }
  return probabilities;
}

LinearSvm::LinearSvm(LinearModel model, int n_jobs) : n_jobs_(n_jobs) {
  validate(model);
  model_ = std::make_shared<const LinearModel>(std::move(model));
}

Matrix LinearSvm::decision_function(const Samples& x) const {
  return linear_scores(x, model_->weights, model_->intercept, n_jobs_);
}

std::vector<double> LinearSvm::predict(const Samples& x) const {
  if (model_->classes.empty()) {
    const Matrix scores = decision_function(x);
    return {scores.values().begin(), scores.values().end()};
  }
  std::vector<double> labels(x.rows());
  std::ranges::transform(
      linear_classes(x, model_->weights, model_->intercept, n_jobs_), labels.begin(),
      [&](std::int64_t place) { return model_->classes[static_cast<std::size_t>(place)]; });
  return labels;
}

Matrix LinearSvm::predict_proba(const Samples& x) const {
  return linear_probabilities(decision_function(x), model_->prob_a, model_->prob_b);
}

}  // namespace fitlet
