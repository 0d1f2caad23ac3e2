#include "learners/fixed/fit.hpp"

#include <cmath>
#include <utility>

#include "learners/fixed/cached_smo.hpp"
#include "learners/fixed/fixed_passes.hpp"
#include "learners/fixed/inputs.hpp"

namespace fitlet::fixed {

Fit::Fit(const Samples& x, std::span<const double> y, FixedSvmOptions chosen)
    : options(std::move(chosen)),
      settings(settings_for(options)),
      problems(problems_in(x, y)),
      class_c(weighted_cs(settings, class_weights(options, problems))),
      features(x.columns()),
      inputs(training_inputs(x, settings.format)) {}

PairSolution<std::int32_t> Fit::solve(const PairRows& pair, const PairBudget& budget) const {
  FixedPanels panels(pair.rows.size(), features);
  for (std::size_t i = 0; i < pair.rows.size(); ++i) panels.set_row(i, row(pair.rows[i]));
  const learners::ClassPair& classes = problems.pairs()[pair.index];
  return solve_with_cache<embedded::FixedArithmetic>(
      {embedded::FixedArithmetic(settings.format), class_c[classes.first], class_c[classes.second],
       settings.tolerance, settings.iteration_limit},
      pair, budget, panels.padded_rows(),
      [&](std::size_t i, std::int32_t* values) {
        fixed_kernel_row(panels, row(pair.rows[i]), settings, values);
      },
      iterate);
}

FixedPointSvm Fit::run(const PairSolver<std::int32_t>& solver) const {
  const FixedFormat& format = settings.format;
  const auto to_real = [](const std::vector<std::int32_t>& values, int fraction) {
    std::vector<double> real(values.begin(), values.end());
    for (double& value : real) value /= static_cast<double>(1U << fraction);
    return real;
  };
  const double input_unit = std::ldexp(1.0, -format.input_frac_bits);
  auto [model, faults] = solve_pairs(
      problems, features, options,
      [&](const PairRows& pair, const PairBudget& budget) {
        const PairSolution<std::int32_t> bits = solver(pair, budget);
        return PairSolution<double>{to_real(bits.beta, format.frac_bits),
                                    to_real(bits.f, format.f_frac_bits()),
                                    std::ldexp(bits.bias, -format.f_frac_bits()),
                                    bits.iterations,
                                    bits.status,
                                    bits.overflowed};
      },
      [&](std::size_t index, std::size_t feature) { return row(index)[feature] * input_unit; });
  FixedPointSvm fitted(std::move(model), format, settings.gamma_log2, faults);
  fitted.set_n_jobs(options.n_jobs);
  return fitted;
}

}  // namespace fitlet::fixed

namespace fitlet {

FixedPointSvm fit_fixed_svm(const Samples& x, std::span<const double> y,
                            const FixedSvmOptions& options) {
  const fixed::Fit fit(x, y, options);
  return fit.run(std::bind_front(&fixed::Fit::solve, &fit));
}

}  // namespace fitlet
