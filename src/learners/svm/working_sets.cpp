#include "learners/svm/working_sets.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <utility>

namespace fitlet::svm {
namespace {

// Enough new variables a round to pay for the pass over all rows that follows it.
constexpr std::size_t least_fresh = 2048;

// The variables that want to move one way, by how much they want it.
class Side {
 public:
  // The very worst violators are alike, so moving a few satisfies the rest, and the round is
  // wasted. A random factor makes the choice a weighted sample of all violators instead.
  void add(Row variable, double excess, std::minstd_rand& random) {
    const double factor = 0x1p31 / static_cast<double>(random());
    scored_.emplace_back(excess > 0 ? excess * factor * factor : excess, variable);
    worst_ = std::max(worst_, {excess, variable});
  }

  void choose(std::size_t count, std::vector<char>& chosen) {
    if (scored_.empty()) return;
    const auto end = scored_.begin() + static_cast<std::ptrdiff_t>(std::min(count, scored_.size()));
    std::nth_element(scored_.begin(), end, scored_.end(), std::greater());
    for (auto at = scored_.begin(); at != end; ++at) chosen[at->second] = 1;
    chosen[worst_.second] = 1;
  }

 private:
  std::vector<std::pair<double, Row>> scored_;
  std::pair<double, Row> worst_{-infinity, 0};
};

// The free variables, whose optimal values depend on each other, and a sample of the violators. If
// that would exceed `capacity`, only violators.
std::vector<Row> working_set(const Dual& dual, const GroupExtremes& groups,
                             std::span<const Row> active, std::size_t capacity,
                             std::minstd_rand& random) {
  const auto free = static_cast<std::size_t>(
      std::ranges::count_if(active, [&](Row i) { return dual.is_free(i); }));
  const bool keep_free = 4 * free <= 3 * capacity;
  const std::size_t fresh =
      keep_free ? std::min(std::max(least_fresh, free), capacity - free) : capacity;
  const bool two_groups = dual.split < dual.size();
  const std::array level = {multiplier(dual, 0), two_groups ? multiplier(dual, 1) : 0};

  std::vector<char> chosen(dual.size());
  std::array<Side, 2> risers;
  std::array<Side, 2> fallers;
  for (const Row i : active) {
    if (keep_free && dual.is_free(i)) {
      chosen[i] = 1;
      continue;
    }
    const std::size_t group = i >= dual.split ? 1 : 0;
    const double rise = dual.rise(i);
    const double fall = dual.fall(i);
    if (rise > groups[group].least_fall) risers[group].add(i, rise - level[group], random);
    if (fall < groups[group].best_rise) fallers[group].add(i, level[group] - fall, random);
  }
  for (std::size_t group = 0; group < 2; ++group) {
    risers[group].choose(fresh / (two_groups ? 4 : 2) - 1, chosen);
    fallers[group].choose(fresh / (two_groups ? 4 : 2) - 1, chosen);
  }

  std::vector<Row> variables;
  std::ranges::copy_if(active, std::back_inserter(variables), [&](Row i) { return chosen[i]; });
  return variables;
}

// Takes over the solution of a subset. Returns whether anything moved.
template <class T>
bool adopt(Dual& dual, std::span<const Row> variables, const Dual& part, const KernelMatrix& matrix,
           Workspace& workspace) {
  std::vector<double> decreases(variables.size());
  for (std::size_t i = 0; i < variables.size(); ++i) {
    decreases[i] = std::exchange(dual.beta[variables[i]], part.beta[i]) - part.beta[i];
  }

  // The subset knows its own slopes.
  std::vector<Row> others;
  std::vector<double> slopes;
  for (std::size_t i = 0, next = 0; i < dual.size(); ++i) {
    if (next < variables.size() && variables[next] == i) {
      ++next;
      continue;
    }
    others.push_back(dual.rows[i]);
    slopes.push_back(dual.slope[i]);
  }
  matrix.add_products<T>(part.rows, decreases, others, slopes, workspace);
  for (std::size_t i = 0, next = 0; i < dual.size(); ++i) {
    const bool inside = next < variables.size() && variables[next] == i;
    dual.slope[i] = inside ? part.slope[next++] : slopes[i - next];
  }
  return std::ranges::any_of(decreases, [](double change) { return std::abs(change) > 0; });
}

}  // namespace

template <class T>
void descend(Dual& dual, const KernelMatrix& matrix, double tol, Effort& effort,
             Workspace& workspace) {
  const std::size_t capacity = smo_capacity<T>(matrix, workspace);
  // Working sets compute some values again, but spare SMO long passes and a cache in slow memory.
  // The dearer a value, the larger the problem that is better solved whole.
  const std::size_t whole = std::min(capacity, 2500 + 8 * static_cast<std::size_t>(matrix.cost()));
  if (dual.size() <= whole) return run_smo<T>(dual, matrix, tol, effort, workspace);
  const std::size_t largest_set = std::min(capacity, whole + 1500);

  reserve_for_smo<T>(std::min(largest_set, dual.size()), workspace);
  std::minstd_rand random(dual.size());
  while (!effort.exhausted()) {
    const GroupExtremes groups = extremes_of(dual);
    const double violation = violation_of(groups);
    if (!(violation >= tol)) return;
    std::vector<Row> variables = unsettled(dual, groups);
    const bool shrinks = variables.size() <= dual.size() / 2;
    if (!shrinks) variables = working_set(dual, groups, variables, largest_set, random);
    if (dual.size() <= largest_set && 3 * variables.size() > 2 * dual.size()) {
      return run_smo<T>(dual, matrix, tol, effort, workspace);
    }

    // Solving a subset far beyond the violation of the rest is wasted. Aiming a little below `tol`
    // keeps rounding from undoing the last round.
    Dual part = dual.subset(variables);
    if (shrinks) {
      descend<T>(part, matrix, std::max(0.9 * tol, violation / 20), effort, workspace);
    } else {
      run_smo<T>(part, matrix, std::max(0.9 * tol, violation / 6), effort, workspace);
    }
    if (!adopt<T>(dual, variables, part, matrix, workspace)) return;
  }
}

template void descend<float>(Dual&, const KernelMatrix&, double, Effort&, Workspace&);
template void descend<double>(Dual&, const KernelMatrix&, double, Effort&, Workspace&);

}  // namespace fitlet::svm
