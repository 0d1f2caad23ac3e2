#include "learners/linear/dual_sweep.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/targets.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "learners/linear/dual_sweep.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "learners/linear/rows-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace fitlet::linear::HWY_NAMESPACE {

/// The order is random, so a step's variable, its row's place and its row are each asked for this
/// many steps before the next of them is needed. With fewer they arrive late.
constexpr std::size_t lookahead = 3;

template <bool Squared, class Reader>
SweepSums sweep(const Reader reader, DualVariable* variables, std::span<RowIndex> order,
                SweepRule rule, double* w, CoupledIntercept& intercept) {
  // A local copy stays in registers, whatever the stores to w might alias.
  CoupledIntercept local = intercept;
  SweepSums sums;
  for (std::size_t k = 0; k < order.size(); ++k) {
    if (k + 3 * lookahead < order.size()) {
      __builtin_prefetch(&variables[order[k + 3 * lookahead]]);
      reader.prefetch_place(variables[order[k + 2 * lookahead]].row);
      reader.prefetch(variables[order[k + lookahead]].row);
    }
    DualVariable& variable = variables[order[k]];
    const double before = variable.value;
    const double score = reader.dot(variable.row, w) + local.value;
    const double slack = slack_of(variable, score, Squared);
    order[sums.kept] = order[k];
    sums.kept += slack <= rule.reach ? 1U : 0U;
    if (slack > 0) continue;

    const double without_own = score - variable.squared_norm * before;
    double after = excess(without_own, variable.lower, variable.upper) * variable.inverse_curvature;
    const double further = before + rule.relaxation * (after - before);
    after = further * after > 0 ? further : 0;
    if (!Squared) after = std::min(std::max(after, -variable.cost), variable.cost);
    const double change = after - before;
    variable.value = after;
    reader.add(variable.row, change, w);
    local.value += change * local.coupling;
    local.dual_sum += change;

    const double term = variable.dual_term(before, score);
    const double violation = change * (variable.squared_norm + 2 * variable.own_penalty);
    const double distance = std::abs(excess(score, variable.lower, variable.upper));
    sums.gap += row_loss(distance, variable.cost, Squared) - term;
    sums.worst_excess = std::max(sums.worst_excess, distance);
    sums.gain +=
        variable.dual_term(after, score) - term - variable.squared_norm * change * change / 2;
    sums.squared_violation += violation * violation;
    ++sums.moved;
  }
  intercept = local;
  return sums;
}

SweepSums sweep_rows(const Design& x, bool squared, DualVariable* variables,
                     std::span<RowIndex> order, SweepRule rule, double* w,
                     CoupledIntercept& intercept) {
  return with_reader(x, [&](const auto reader) HWY_ATTR {
    return squared ? sweep<true>(reader, variables, order, rule, w, intercept)
                   : sweep<false>(reader, variables, order, rule, w, intercept);
  });
}

}  // namespace fitlet::linear::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace fitlet::linear {

SweepSums sweep_duals(const Design& x, bool squared, DualVariable* variables,
                      std::span<RowIndex> order, SweepRule rule, double* w,
                      CoupledIntercept& intercept) {
  return FITLET_DISPATCH(sweep_rows)(x, squared, variables, order, rule, w, intercept);
}

}  // namespace fitlet::linear
#endif
