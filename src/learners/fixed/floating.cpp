#include <cmath>
#include <limits>

#include "fitlet/fixed_svm.hpp"
#include "learners/fixed/cached_smo.hpp"
#include "learners/fixed/inputs.hpp"
#include "linalg/select_rows.hpp"
#include "platform/memory.hpp"

namespace fitlet {
namespace {

struct FloatingArithmetic {
  using Value = double;
  using Wide = double;
  /// As FixedArithmetic::noise: 4096 last places of a number near 1.
  static constexpr double noise = 0x1p-40;
  static constexpr double lowest = std::numeric_limits<double>::lowest();
  static constexpr double highest = std::numeric_limits<double>::max();

  [[nodiscard]] static double one() { return 1.0; }
  [[nodiscard]] static double step_for(double gap) { return gap / 2; }
  [[nodiscard]] static double half(double sum) { return sum / 2; }
  [[nodiscard]] static double product(double coefficient, double kernel) {
    return coefficient * kernel;
  }
  [[nodiscard]] static double saturate(double f) { return f; }
};

fixed::PairSolution<double> solve(const Matrix& x, const FixedSvmOptions& options,
                                  const learners::OneAgainstOne& problems,
                                  std::span<const double> weights, const fixed::PairRows& pair,
                                  const fixed::PairBudget& budget) {
  const std::size_t rows = pair.rows.size();
  Matrix columns(x.columns(), rows);
  for (std::size_t i = 0; i < rows; ++i) {
    for (std::size_t j = 0; j < x.columns(); ++j) columns(j, i) = x(pair.rows[i], j);
  }
  const auto fill = [&](std::size_t pivot, double* __restrict values) {
    std::fill_n(values, rows, 0.0);
    for (std::size_t j = 0; j < columns.rows(); ++j) {
      const std::span<const double> column = columns.row(j);
      for (std::size_t i = 0; i < rows; ++i) values[i] += std::fabs(column[i] - column[pivot]);
    }
    for (std::size_t i = 0; i < rows; ++i) values[i] = std::exp2(-options.gamma * values[i]);
  };
  const learners::ClassPair& classes = problems.pairs()[pair.index];
  return fixed::solve_with_cache<FloatingArithmetic>(
      {{},
       options.C * weights[classes.first],
       options.C * weights[classes.second],
       options.tol,
       static_cast<std::uint32_t>(std::max<std::int64_t>(options.max_iter, 0))},
      pair, budget, rows, fill, [](auto& smo, auto& kernel) { smo.iterate(kernel); });
}

}  // namespace

SvmModel fit_floating_svm(const Samples& x, std::span<const double> y,
                          const FixedSvmOptions& options) {
  fixed::require_valid_options(options);
  const learners::OneAgainstOne problems = fixed::problems_in(x, y);
  platform::require_memory(16.0 * static_cast<double>(x.rows()) * static_cast<double>(x.columns()),
                           "the dense rows", "use fewer rows or features");
  Matrix dense(x.rows(), x.columns());
  for (std::size_t row = 0; row < x.rows(); ++row) linalg::read_row(x, row, dense.row(row));
  return fixed::solve_pairs(
             problems, x.columns(), options,
             std::bind_front(solve, std::cref(dense), std::cref(options), std::cref(problems),
                             fixed::class_weights(options, problems)),
             std::cref(dense))
      .model;
}

}  // namespace fitlet
