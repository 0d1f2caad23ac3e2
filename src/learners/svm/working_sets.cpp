#include "learners/svm/working_sets.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <utility>

namespace fitlet::svm {
namespace {

// The fewest new variables in a working set. With fewer, the pass over all rows that follows a
// round costs more than the round; with more, SMO's passes are long and many of them never move.
constexpr std::size_t least_fresh = 2048;
// The free variables are all kept while they fill at most this share of a working set. Beyond it,
// too few places are left for the violators.
constexpr double most_free_share = 0.75;

// Working sets compute some kernel values again, but spare SMO long passes and a cache in slow
// memory. So a problem is solved whole up to this size, and this much more for each multiply-add
// that a value costs. A working set may be this much larger again.
constexpr std::size_t whole_size = 2500;
constexpr std::size_t whole_size_per_cost = 8;
constexpr std::size_t working_set_excess = 1500;
// A working set with more than this share of the variables saves too little to be worth a round.
constexpr double largest_useful_share = 2.0 / 3;

// A round lowers the violation by this factor: much if it holds every unsettled variable, and
// little if it holds a sample. More is wasted, since the variables outside will move; with less,
// there are more rounds, each with its pass over all rows.
constexpr double set_reduction = 20;
constexpr double sampled_reduction = 6;
// The last round aims at this share of `tol`. Nearer to 1, rounding undoes it and there is another.
constexpr double final_aim = 0.9;

// The variables that want to move one way, by how much they want it.
class Violators {
 public:
  // The very worst violators are alike, so moving a few satisfies the rest, and the round is
  // wasted. A random factor makes the choice a weighted sample of all violators instead.
  void add(RowIndex variable, double excess, std::minstd_rand& random) {
    // The inverse of a uniform number in (0, 1).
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
  std::vector<std::pair<double, RowIndex>> scored_;
  std::pair<double, RowIndex> worst_{-infinity, 0};
};

// The free variables, whose optimal values depend on each other, and a sample of the violators. If
// that would exceed `capacity`, only violators.
std::vector<RowIndex> working_set(const Dual& dual, const GroupExtremes& groups,
                                  std::span<const RowIndex> active, std::size_t capacity,
                                  std::minstd_rand& random) {
  const auto free = static_cast<std::size_t>(
      std::ranges::count_if(active, [&](RowIndex i) { return dual.is_free(i); }));
  const bool keep_free =
      static_cast<double>(free) <= most_free_share * static_cast<double>(capacity);
  const std::size_t fresh =
      keep_free ? std::min(std::max(least_fresh, free), capacity - free) : capacity;
  const bool two_groups = dual.split < dual.size();
  const std::array level = {multiplier(dual, 0), two_groups ? multiplier(dual, 1) : 0};

  std::vector<char> chosen(dual.size());
  std::array<Violators, 2> risers;
  std::array<Violators, 2> fallers;
  for (const RowIndex i : active) {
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

  std::vector<RowIndex> variables;
  std::ranges::copy_if(active, std::back_inserter(variables),
                       [&](RowIndex i) { return chosen[i]; });
  return variables;
}

// Takes over the solution of a subset. Returns whether anything moved.
template <class T>
bool adopt(Dual& dual, std::span<const RowIndex> variables, const Dual& part,
           const KernelMatrix& matrix, Workspace& workspace) {
  std::vector<double> decreases(variables.size());
  for (std::size_t i = 0; i < variables.size(); ++i) {
    decreases[i] = std::exchange(dual.beta[variables[i]], part.beta[i]) - part.beta[i];
  }

  // The subset knows its own gradients.
  std::vector<RowIndex> others;
  std::vector<double> gradients;
  for (std::size_t i = 0, next = 0; i < dual.size(); ++i) {
    if (next < variables.size() && variables[next] == i) {
      ++next;
      continue;
    }
    others.push_back(dual.rows[i]);
    gradients.push_back(dual.gradient[i]);
  }
  matrix.add_products<T>(part.rows, decreases, others, gradients, workspace);
  for (std::size_t i = 0, next = 0; i < dual.size(); ++i) {
    const bool inside = next < variables.size() && variables[next] == i;
    dual.gradient[i] = inside ? part.gradient[next++] : gradients[i - next];
  }
  return std::ranges::any_of(decreases, [](double change) { return std::abs(change) > 0; });
}

}  // namespace

template <class T>
void descend(Dual& dual, const KernelMatrix& matrix, double tol, Effort& effort,
             Workspace& workspace) {
  const std::size_t capacity = smo_capacity<T>(matrix, workspace);
  const std::size_t whole = std::min(
      capacity, whole_size + whole_size_per_cost * static_cast<std::size_t>(matrix.cost()));
  if (dual.size() <= whole) return run_smo<T>(dual, matrix, tol, effort, workspace);
  const std::size_t largest_set = std::min(capacity, whole + working_set_excess);

  reserve_for_smo<T>(std::min(largest_set, dual.size()), workspace);
  std::minstd_rand random(dual.size());
  while (!effort.exhausted()) {
    const GroupExtremes groups = extremes_of(dual);
    const double violation = violation_of(groups);
    if (!(violation >= tol)) return;
    std::vector<RowIndex> variables = unsettled(dual, groups);
    const bool shrinks = variables.size() <= dual.size() / 2;
    if (!shrinks) variables = working_set(dual, groups, variables, largest_set, random);
    if (dual.size() <= largest_set && static_cast<double>(variables.size()) >
                                          largest_useful_share * static_cast<double>(dual.size())) {
      return run_smo<T>(dual, matrix, tol, effort, workspace);
    }

    (shrinks ? effort.route.shrinking : effort.route.working_sets) = true;
    Dual part = dual.subset(variables);
    if (shrinks) {
      descend<T>(part, matrix, std::max(final_aim * tol, violation / set_reduction), effort,
                 workspace);
    } else {
      run_smo<T>(part, matrix, std::max(final_aim * tol, violation / sampled_reduction), effort,
                 workspace);
    }
    if (!adopt<T>(dual, variables, part, matrix, workspace)) return;
  }
}

template void descend<float>(Dual&, const KernelMatrix&, double, Effort&, Workspace&);
template void descend<double>(Dual&, const KernelMatrix&, double, Effort&, Workspace&);

}  // namespace fitlet::svm
