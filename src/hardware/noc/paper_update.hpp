#pragma once

#include <cstddef>

#include "hardware/noc/loops.hpp"

namespace fitlet::noc {

/// Algorithms 1 to 3 of Pahikkala et al., as printed, for n features and l outputs.
struct PaperUpdate {
  std::size_t n;
  std::size_t l;
  /// C, n by n, which starts as I / alpha; W', l by n; and v.
  double* covariance;
  double* weights;
  double* v;

  /// Writes the l predictions to `p`, and learns the row.
  ///
  /// team.each_row(count, body) and team.each_output(count, body) have body(index) called for each
  /// index, by some thread, before the next team.barrier() ends.
  template <class Core, class Team>
  void predict_and_learn(Core& core, const Team& team, const double* x, const double* y,
                         double* p) const {
    team.each_output(l,
                     [&](std::size_t k) { core.store(p + k, dot(core, weights + k * n, x, n)); });
    team.each_row(n,
                  [&](std::size_t i) { core.store(v + i, dot(core, covariance + i * n, x, n)); });
    team.barrier();
    const double c = dot(core, v, x, n);
    const double d = 1.0 / (c + 1.0);
    core.spend(1 + division_cost);
    team.each_row(n, [&](std::size_t i) {
      core.spend(1);
      add_scaled(core, covariance + i * n, -d * core.load(v + i), v, n);
    });
    team.each_output(l, [&](std::size_t k) {
      const double target = core.load(y + k);
      const double step = (1.0 - c * d) * target - d * core.load(p + k);
      core.spend(1 + 2 * multiply_add_cost);
      add_scaled(core, weights + k * n, step, v, n);
    });
    team.barrier();
  }
};

}  // namespace fitlet::noc
