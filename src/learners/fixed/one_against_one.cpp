#include "learners/fixed/one_against_one.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <numbers>
#include <utility>

#include "fitlet/error.hpp"
#include "learners/common/pairs.hpp"
#include "learners/svm/inputs.hpp"
#include "learners/svm/monitor.hpp"
#include "platform/memory.hpp"
#include "runtime/threads.hpp"

namespace fitlet::fixed {
namespace {

using embedded::Status;

/// The dual objective, since K beta = y - F.
double objective(const Pair& pair, const Solution<double>& solution) {
  double sum = 0.0;
  for (std::size_t i = 0; i < pair.rows.size(); ++i) {
    sum += solution.beta[i] * (pair.signs[i] + solution.f[i]);
  }
  return -sum / 2;
}

std::string warning_for(const SvmModel& model, FixedSvmFaults faults, const FixedFormat& format) {
  if (faults.overflowed) {
    return fmt::format(
        "F overflowed the format [{}] and was saturated, so the model cannot be trusted; use more "
        "integer bits or a smaller C",
        format_name(format));
  }
  if (faults.stalled) {
    return fmt::format(
        "training stalled after {} iterations without converging: rounding keeps the gap above "
        "tol; use more fraction or guard bits, or a larger tol",
        model.iterations());
  }
  if (std::ranges::all_of(model.reports, &SvmSolveReport::converged)) return {};
  return fmt::format("training reached max_iter after {} iterations without converging",
                     model.iterations());
}

}  // namespace

OneAgainstOne::OneAgainstOne(const Samples& x, std::span<const double> y)
    : rows_(x.rows()), features_(x.columns()), classes_(y.begin(), y.end()) {
  svm::require_valid_training_set(x, y, {}, {});
  std::ranges::sort(classes_);
  classes_.erase(std::unique(classes_.begin(), classes_.end()), classes_.end());
  if (classes_.size() < 2 || classes_.size() > svm_class_limit) {
    throw InvalidInput(fmt::format("the rows have {} class{}, expected 2 to {}", classes_.size(),
                                   classes_.size() == 1 ? "" : "es", svm_class_limit));
  }
  members_.resize(classes_.size());
  for (std::size_t row = 0; row < rows_; ++row) {
    members_[std::ranges::lower_bound(classes_, y[row]) - classes_.begin()].push_back(row);
  }
  for (std::size_t first = 0; first < classes_.size(); ++first) {
    for (std::size_t second = first + 1; second < classes_.size(); ++second) {
      class_pairs_.emplace_back(first, second);
    }
  }
}

Pair OneAgainstOne::pair(std::size_t index) const {
  const std::vector<std::size_t>& positives = members_[class_pairs_[index].first];
  Pair pair{.index = index};
  std::ranges::merge(positives, members_[class_pairs_[index].second],
                     std::back_inserter(pair.rows));
  auto positive = positives.begin();
  for (const std::size_t row : pair.rows) {
    const bool is_positive = positive != positives.end() && *positive == row;
    pair.signs.push_back(is_positive ? 1 : -1);
    if (is_positive) ++positive;
  }
  return pair;
}

OneAgainstOne::Fitted OneAgainstOne::fit(
    const FixedSvmOptions& options, const Solver& solve,
    const std::function<double(std::size_t, std::size_t)>& input) const {
  const std::size_t opponents = classes_.size() - 1;
  platform::require_memory(16.0 * static_cast<double>(rows_) * static_cast<double>(opponents),
                           fmt::format("the coefficients of {} classes", classes_.size()),
                           "use fewer rows or classes");
  SvmModel model{.kernel = {KernelType::laplacian, options.gamma * std::numbers::ln2},
                 .features = features_,
                 .classes = classes_};
  model.intercept.resize(pairs());
  model.reports.resize(pairs());
  Matrix coefficients(rows_, opponents);
  std::atomic<bool> stalled = false;
  std::atomic<bool> overflowed = false;

  const std::size_t threads = std::min(pairs(), runtime::available_threads(options.n_jobs));
  svm::Monitor monitor(options.progress, pairs());
  monitor.run_tasks(pairs(), threads, [&](std::size_t index, std::size_t /*member*/) {
    const Pair two = pair(index);
    const auto tick = [&monitor, count = 0U](double gap) mutable {
      constexpr unsigned batch = 32;
      if (++count % batch != 0) return;
      monitor.add_iterations(batch);
      monitor.set_violation(gap);
      monitor.poll();
    };
    const Solution<double> solution =
        solve(two, {options.cache_size * 1e6 / static_cast<double>(threads), tick});
    const auto [first, second] = class_pairs_[index];
    for (std::size_t i = 0; i < two.rows.size(); ++i) {
      coefficients(two.rows[i], two.signs[i] > 0 ? learners::coef_row(first, second)
                                                 : learners::coef_row(second, first)) =
          solution.beta[i];
    }
    model.intercept[index] = solution.bias;
    model.reports[index] = {solution.iterations, objective(two, solution),
                            solution.status == Status::ok && !solution.overflowed};
    if (solution.status == Status::stalled) stalled = true;
    if (solution.overflowed) overflowed = true;
    monitor.finish_problem();
  });

  for (const std::vector<std::size_t>& rows : members_) {
    const std::size_t before = model.support.size();
    std::ranges::copy_if(rows, std::back_inserter(model.support), [&](std::size_t row) {
      return std::ranges::any_of(coefficients.row(row), [](double value) { return value != 0; });
    });
    model.n_support.push_back(static_cast<std::int64_t>(model.support.size() - before));
  }
  Matrix vectors(model.support.size(), features_);
  model.dual_coef = Matrix(opponents, vectors.rows());
  for (std::size_t vector = 0; vector < vectors.rows(); ++vector) {
    const auto row = static_cast<std::size_t>(model.support[vector]);
    for (std::size_t j = 0; j < features_; ++j) vectors(vector, j) = input(row, j);
    for (std::size_t k = 0; k < opponents; ++k) model.dual_coef(k, vector) = coefficients(row, k);
  }
  model.support_vectors = std::move(vectors);
  const FixedSvmFaults faults{stalled, overflowed};
  model.warning = warning_for(model, faults, options.format);
  return {std::move(model), faults};
}

}  // namespace fitlet::fixed
