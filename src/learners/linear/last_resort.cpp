#include "learners/linear/last_resort.hpp"

#include <algorithm>
#include <cmath>
#include <utility>
#include <vector>

#include "learners/linear/duality_gap.hpp"
#include "learners/linear/gram.hpp"
#include "learners/linear/interior_point.hpp"

namespace fitlet::linear {
namespace {

/// A problem with no more rows, or no more columns, is solved whole. With a smaller limit, rounds
/// cost more than they save; with a larger one, each factorisation does.
constexpr std::size_t most_to_solve_whole = 1000;

/// A round takes this many rows or columns for each that is in use, and so many besides. With fewer
/// there are more rounds; with more, each takes longer.
constexpr std::size_t chosen_per_used = 2;
constexpr std::size_t chosen_besides = 100;

/// After so many rounds none is left out again, lest the rounds go in a circle. Sooner, they carry
/// the poor choices of the first ones.
constexpr int rounds_that_drop = 6;

/// A row is in use if its score is no further inside its interval than this share of the unit. With
/// less, a solution that is still rough hides most of them.
constexpr double used_slack = 0.05;

/// The rows or the columns, by how soon a round should take them.
struct Ranking {
  /// Below 0 for those that the solution violates, and lowest for those in use.
  PerRow<> slacks;
  std::size_t used = 0;

  [[nodiscard]] std::vector<RowIndex> chosen() const {
    std::vector<RowIndex> places = linalg::row_range(0, slacks.size());
    std::ranges::sort(places, {}, [&](RowIndex place) { return std::pair(slacks[place], place); });
    places.resize(std::min(chosen_per_used * used + chosen_besides, places.size()));
    std::ranges::sort(places);
    return places;
  }
};

/// Only those that the last round took can be in use.
Ranking rank_rows(const Problem& problem, const Vector& w, RowList taken,
                  const runtime::Context& context) {
  const Terms& terms = problem.terms;
  Ranking ranking{PerRow<>(terms.size())};
  PerRow<>& slacks = ranking.slacks;
  problem.x.multiply(terms.rows, w, slacks.data(), context);
  for (std::size_t i = 0; i < slacks.size(); ++i) {
    slacks[i] = std::min(slacks[i] - terms.lower[i], terms.upper[i] - slacks[i]);
  }
  for (const RowIndex i : taken) {
    if (slacks[i] > used_slack * problem.unit) continue;
    slacks[i] = -unbounded;
    ++ranking.used;
  }
  return ranking;
}

Ranking rank_columns(const Problem& problem, const Solution& solution,
                     const runtime::Context& context) {
  Vector product = problem.x.zeros();
  problem.x.add_rows(problem.terms.rows, solution.duals(problem).data(), product, context);
  Ranking ranking{PerRow<>(problem.x.columns())};
  for (std::size_t j = 0; j < ranking.slacks.size(); ++j) {
    const double weight = std::abs(solution.w[j]);
    ranking.slacks[j] = weight > 0 ? -unbounded * weight : 1 - std::abs(product[j]);
    ranking.used += weight > 0 ? 1U : 0U;
  }
  return ranking;
}

/// Solves with only the chosen rows, or under the L1 penalty the chosen columns.
void solve_part(const Problem& problem, RowList chosen, Solution& solution,
                const runtime::Context& context) {
  const Terms& terms = problem.terms;
  Solution part{.report = solution.report};
  if (problem.penalty == Penalty::l1) {
    const linalg::SparseRows columns = problem.x.part(terms.rows, chosen, context);
    Terms renumbered = terms;
    std::ranges::copy(linalg::row_range(0, terms.size()), renumbered.rows.begin());
    solve_by_interior_point(problem.on(Design(SparseView(columns), 0, context), renumbered), part,
                            context);
    solution = {problem.x.zeros(), std::move(part.multipliers)};
    for (std::size_t k = 0; k < chosen.size(); ++k) solution.w[chosen[k]] = part.w[k];
  } else {
    solve_by_interior_point(problem.on(problem.x, terms.at(chosen)), part, context);
    solution = {std::move(part.w), PerRow<>(terms.size(), 0.0)};
    for (std::size_t k = 0; k < chosen.size(); ++k) {
      solution.multipliers[chosen[k]] = part.multipliers[k];
    }
  }
  solution.report = part.report;
  PerRow<> duals = solution.duals(problem);
  prove(solution, problem, duals, {}, {}, context);
}

bool solve_in_rounds(const Problem& problem, Solution& solution, const runtime::Context& context) {
  const bool l1 = problem.penalty == Penalty::l1;
  const std::size_t other_side = l1 ? problem.terms.size() : problem.x.columns();
  std::vector<RowIndex> chosen = linalg::row_range(0, l1 ? 0 : problem.terms.size());
  for (int round = 0; !solution.solved() && solution.report.iterations < problem.max_iter;
       ++round) {
    Ranking ranking = l1 ? rank_columns(problem, solution, context)
                         : rank_rows(problem, solution.w, chosen, context);
    if (std::min(ranking.used, other_side) > Gram::most_columns) return false;
    // The quick method has left many small weights that the minimum does not have.
    if (l1 && round == 0)
      ranking.used = std::min(ranking.used, most_to_solve_whole / chosen_per_used);
    const auto violated = [&](RowIndex place) {
      return ranking.slacks[place] < 0 && !std::ranges::binary_search(chosen, place);
    };
    std::vector<RowIndex> next = ranking.chosen();
    if (round > 0 && std::ranges::none_of(next, violated)) break;
    if (round >= rounds_that_drop) {
      next.insert(next.end(), chosen.begin(), chosen.end());
      std::ranges::sort(next);
      next.erase(std::ranges::unique(next).begin(), next.end());
    }
    chosen = std::move(next);
    if (std::min(chosen.size(), other_side) > Gram::most_columns) return false;
    solve_part(problem, chosen, solution, context);
  }
  return true;
}

}  // namespace

bool solve_as_last_resort(const Problem& problem, Solution& solution,
                          const runtime::Context& context) {
  Solution found = solution;
  bool fits = true;
  if (std::min(problem.terms.size(), problem.x.columns()) <= most_to_solve_whole) {
    solve_by_interior_point(problem, found, context);
  } else {
    fits = solve_in_rounds(problem, found, context);
  }
  solution.report.iterations = found.report.iterations;
  if (found.solved() || found.report.objective < solution.report.objective) {
    solution = std::move(found);
  }
  return fits;
}

}  // namespace fitlet::linear
