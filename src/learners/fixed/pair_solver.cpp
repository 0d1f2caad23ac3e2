#include "learners/fixed/pair_solver.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>
#include <numbers>
#include <utility>

#include "fitlet/error.hpp"

#include "learners/svm/inputs.hpp"
#include "learners/svm/monitor.hpp"

#include "runtime/threads.hpp"

namespace fitlet::fixed {
namespace {

using embedded::Status;

/// The dual objective, since K beta = y - F.
double objective(const PairRows& pair, const PairSolution<double>& solution) {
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

learners::OneAgainstOne problems_in(const Samples& x, std::span<const double> y) {
  svm::require_valid_training_set(x, y, {}, {});
  std::vector<double> classes = learners::classes_in(y);
  if (classes.size() == 1) {
    throw InvalidInput(fmt::format("the rows have 1 class, expected 2 to {}", svm_class_limit));
  }
  return {std::move(classes), y, y.size()};
}

PairRows rows_of(const learners::OneAgainstOne& problems, std::size_t pair_index) {
  const learners::ClassPair& classes = problems.pairs()[pair_index];
  const std::vector<linalg::RowIndex>& positives = problems.members()[classes.first];
  PairRows pair{.index = pair_index};
  std::ranges::merge(positives, problems.members()[classes.second], std::back_inserter(pair.rows));
  auto positive = positives.begin();
  for (const std::size_t row : pair.rows) {
    const bool is_positive = positive != positives.end() && *positive == row;
    pair.signs.push_back(is_positive ? 1 : -1);
    if (is_positive) ++positive;
  }
  return pair;
}

SolvedPairs solve_pairs(const learners::OneAgainstOne& problems, std::size_t features,
                        const FixedSvmOptions& options, const PairSolver<double>& solve,
                        const std::function<double(std::size_t, std::size_t)>& input) {
  learners::PairCoefficients coefficients(problems);
  const std::vector<learners::ClassPair> pairs = problems.largest_first();
  SvmModel model{.kernel = {KernelType::laplacian, options.gamma * std::numbers::ln2},
                 .features = features};
  model.intercept.resize(pairs.size());
  model.reports.resize(pairs.size());
  std::atomic<bool> stalled = false;
  std::atomic<bool> overflowed = false;

  const runtime::Context team = runtime::Context(options.n_jobs).at_most(pairs.size());
  svm::Monitor monitor(options.progress, pairs.size());
  monitor.run_tasks(
      pairs.size(), team,
      [&](std::size_t task, std::size_t /*member*/, const runtime::Context& /*own*/) {
        const std::size_t index = pairs[task].index;
        const PairRows two = rows_of(problems, index);
        const auto tick = [&monitor, count = 0U](double gap) mutable {
          // Reporting every iteration would make the threads contend for the monitor's counters.
          constexpr unsigned batch = 32;
          if (++count % batch != 0) return;
          monitor.add_iterations(batch);
          monitor.set_violation(gap);
          monitor.poll();
        };
        const PairSolution<double> solution =
            solve(two, {options.cache_size * 1e6 / static_cast<double>(team.threads()), tick});

        for (std::size_t i = 0; i < two.rows.size(); ++i) {
          coefficients.at(pairs[task], two.signs[i] > 0, two.rows[i]) = solution.beta[i];
        }
        model.intercept[index] = solution.bias;
        model.reports[index] = {solution.iterations, objective(two, solution),
                                solution.status == Status::ok && !solution.overflowed};
        if (solution.status == Status::stalled) stalled = true;
        if (solution.overflowed) overflowed = true;
        monitor.finish_problem();
      });

  const std::vector<linalg::RowIndex> support = coefficients.store_in(model);
  Matrix vectors(support.size(), features);
  for (std::size_t vector = 0; vector < vectors.rows(); ++vector) {
    for (std::size_t j = 0; j < features; ++j) vectors(vector, j) = input(support[vector], j);
  }
  model.support_vectors = std::move(vectors);
  const FixedSvmFaults faults{stalled, overflowed};
  model.warning = warning_for(model, faults, options.format);
  return {std::move(model), faults};
}

}  // namespace fitlet::fixed
