#include "learners/linear/lasso.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "learners/linear/duality_gap.hpp"
#include "linalg/samples.hpp"
#include "linalg/vectors.hpp"

namespace fitlet::linear {
namespace {

/// Sweeps of coordinate descent between runs of conjugate gradients. The sweeps find which weights
/// are 0, and the runs cope with collinear columns; with fewer sweeps, runs end early at a 0.
constexpr int sweeps_per_round = 2;

/// Lengths that are tried for a step past some zeros, each a quarter of the last and a pass's work.
constexpr int most_projections = 4;

/// A step admits as many new columns as are in use, an eighth of those that want to be, or this
/// many. With fewer there are more steps; with more, most of those admitted stay 0.
constexpr std::size_t least_new_columns = 100;

/// A centred column counts as having at least this share of its squared length. With less, rounding
/// would decide its steps; with more, those of a column that lies far from 0 would be too short.
constexpr double least_centred_share = 1e-8;

// A Hessian below keeps a *trace* of a step d, from which it reads any element of H d.

/// The trace is H d itself.
class MatrixHessian {
 public:
  /// Rounds are cheap beside a pass over the rows, so the step may as well be exact.
  [[nodiscard]] static int most_rounds() { return 200; }
  /// Whether conjugate gradients end as soon as a sign changes.
  static constexpr bool stops_at_zero = true;

  MatrixHessian(const Lasso& lasso, const linalg::PaddedMatrix& gram)
      : matrix_(lasso.columns.size(), lasso.columns.size()) {
    for (std::size_t i = 0; i < matrix_.rows(); ++i) {
      for (std::size_t j = 0; j <= i; ++j) {
        matrix_(i, j) = matrix_(j, i) = lasso.curvature * gram(i, j);
      }
    }
  }

  [[nodiscard]] std::size_t trace_size() const { return matrix_.rows(); }
  [[nodiscard]] std::size_t most_conjugate_steps() const { return 2 * matrix_.rows() + 10; }
  [[nodiscard]] double diagonal(std::size_t j) const { return matrix_(j, j); }
  [[nodiscard]] static double read(std::size_t j, const Vector& trace) { return trace[j]; }
  void move(std::size_t j, double change, Vector& trace) const {
    linalg::add_scaled(trace.data(), change, matrix_.row(j), trace.size());
  }

 private:
  linalg::PaddedMatrix matrix_;
};

/// H = A'A, with A held by columns. The trace is A d.
///
/// After centre(), the last column follows each move of another to its own minimum, which in effect
/// takes the mean out of the others. The last element of the trace is then how far it has fallen.
class ColumnHessian {
 public:
  /// The curved rows will change, so more work on this step would mostly be lost.
  [[nodiscard]] int most_rounds() const { return effort_; }
  /// Among so many weights, some sign changes at every step.
  static constexpr bool stops_at_zero = false;

  ColumnHessian(const Lasso& lasso, const Design& x, WeightedRows curved, ColumnCopy& copy,
                const runtime::Context& context)
      : effort_(lasso.effort),
        rows_(curved.rows.size()),
        columns_(copy.take(x, curved.rows, lasso.columns, context)),
        diagonal_(lasso.columns.size()),
        overlaps_(lasso.columns.size()) {
    std::vector<double> scales(rows_);
    for (std::size_t k = 0; k < rows_; ++k)
      scales[k] = std::sqrt(lasso.curvature * curved.weights[k]);
    for (std::size_t at = 0; at < linalg::entries_of(columns_); ++at) {
      columns_.values[at] *= scales[static_cast<std::size_t>(columns_.indices[at])];
    }
    for (std::size_t j = 0; j < diagonal_.size(); ++j) {
      const std::span<const double> values = column(j).values;
      diagonal_[j] = linalg::dot(values.data(), values.data(), values.size());
    }
  }

  void centre() {
    Vector last(rows_);
    column(diagonal_.size() - 1).add_to(last.data(), 1);
    last_inverse_ = 1 / diagonal_.back();
    for (std::size_t j = 0; j < diagonal_.size(); ++j) {
      overlaps_[j] = column(j).dot(last.data());
      diagonal_[j] =
          std::max(diagonal_[j] - overlaps_[j] * mean(j), least_centred_share * diagonal_[j]);
    }
  }
  /// How far the last column's weight falls as that of column j rises.
  [[nodiscard]] double mean(std::size_t j) const { return overlaps_[j] * last_inverse_; }

  [[nodiscard]] std::size_t trace_size() const { return rows_ + 1; }
  [[nodiscard]] std::size_t most_conjugate_steps() const {
    return 6 * static_cast<std::size_t>(effort_);
  }
  [[nodiscard]] double diagonal(std::size_t j) const { return diagonal_[j]; }
  [[nodiscard]] double read(std::size_t j, const Vector& trace) const {
    return column(j).dot(trace.data()) - overlaps_[j] * trace[rows_];
  }
  void move(std::size_t j, double change, Vector& trace) const {
    column(j).add_to(trace.data(), change);
    trace[rows_] += change * mean(j);
  }

 private:
  [[nodiscard]] linalg::SparseRow column(std::size_t j) const {
    return linalg::sparse_row(columns_, j);
  }

  int effort_;
  std::size_t rows_;
  linalg::SparseRows& columns_;
  std::vector<double> diagonal_;
  /// Each column's product with the last one, and one over that of the last. 0 until centre().
  std::vector<double> overlaps_;
  double last_inverse_ = 0;
};

template <class Hessian>
class LassoSolver {
 public:
  LassoSolver(const Lasso& lasso, const Hessian& hessian, const runtime::Context& context)
      : lasso_(lasso), hessian_(hessian), context_(context), trace_(hessian.trace_size()) {
    for (const RowIndex column : lasso.columns) u_.push_back(lasso.w[column]);
  }

  Vector solve() {
    std::vector<std::size_t> order(u_.size());
    std::iota(order.begin(), order.end(), 0);
    QuickRandom random(order.size());
    bool solved = false;
    for (int sweeps = 1; !solved && sweeps <= hessian_.most_rounds() * sweeps_per_round; ++sweeps) {
      random.shuffle(std::span(order));
      solved = sweep(order);
      if (solved || sweeps % sweeps_per_round != 0) continue;
      if (conjugate_steps_ >= lasso_.conjugate_budget) break;
      // A sweep now would bring back the weight that has just left, and collinear ones would
      // zigzag.
      while (conjugate_steps_ < lasso_.conjugate_budget && refine_support() &&
             Hessian::stops_at_zero) {
      }
    }
    if (!solved) {
      // The longest columns go last, since any other move upsets them most.
      std::ranges::sort(order, {},
                        [&](std::size_t j) { return std::pair(hessian_.diagonal(j), j); });
      sweep(order);
    }
    Vector w = lasso_.w;
    for (std::size_t j = 0; j < u_.size(); ++j) w[lasso_.columns[j]] = u_[j];
    return w;
  }

 private:
  [[nodiscard]] double gradient(std::size_t j) const {
    return lasso_.gradient[lasso_.columns[j]] + hessian_.read(j, trace_);
  }

  /// Returns whether all columns were within their tolerance.
  bool sweep(std::span<const std::size_t> order) {
    bool solved = true;
    for (const std::size_t j : order) {
      context_.poll();
      const double at = gradient(j);
      const double violation = std::abs(l1_derivative(u_[j], at));
      // Even a tiny move would upset a column of far larger values that has just been found good.
      if (violation <= lasso_.tolerance) continue;
      // A column that no curved row has is left with its penalty alone.
      const double diagonal = hessian_.diagonal(j);
      const double pull = diagonal * u_[j] - at;
      const double after =
          diagonal > 0 && std::abs(pull) > 1 ? (pull - std::copysign(1.0, pull)) / diagonal : 0.0;
      solved = solved && after == u_[j];
      hessian_.move(j, after - u_[j], trace_);
      u_[j] = after;
    }
    return solved;
  }

  /// Conjugate gradients on the weights that are not 0, as if their signs held. Those that would
  /// change sign stop at 0 instead, and the step shortens until that leaves a gain.
  /// Returns whether any has stopped.
  bool refine_support() {
    std::vector<std::size_t> support;
    std::vector<double> pull(u_.size());
    for (std::size_t j = 0; j < u_.size(); ++j) {
      if (u_[j] == 0 || !(hessian_.diagonal(j) > 0)) continue;
      support.push_back(j);
      pull[j] = -gradient(j) - std::copysign(1.0, u_[j]);
    }
    const std::vector<double> step = conjugate_step(support, pull);
    // Up to the first 0 a gain is certain.
    double first_zero = 1;
    for (const std::size_t j : support) {
      if (step[j] * u_[j] < 0) first_zero = std::min(first_zero, -u_[j] / step[j]);
    }
    std::vector<double> change(u_.size());
    Vector moved(trace_.size());
    for (int trial = 0; trial <= most_projections; ++trial) {
      const double length =
          trial < most_projections ? std::max(std::ldexp(1.0, -2 * trial), first_zero) : first_zero;
      std::ranges::fill(moved, 0.0);
      for (const std::size_t j : support) {
        const bool stops = step[j] * u_[j] < 0 && -u_[j] / step[j] <= length;
        change[j] = stops ? -u_[j] : length * step[j];
        hessian_.move(j, change[j], moved);
      }
      if (length == first_zero) break;
      double gain = 0;
      for (const std::size_t j : support)
        gain += change[j] * (pull[j] - hessian_.read(j, moved) / 2);
      if (gain > 0) break;
    }
    for (const std::size_t j : support) u_[j] += change[j];
    add_scaled(trace_, 1.0, moved);
    return std::ranges::any_of(support, [&](std::size_t j) { return u_[j] == 0; });
  }

  /// About H^-1 residual, on the support.
  [[nodiscard]] std::vector<double> conjugate_step(std::span<const std::size_t> support,
                                                   std::vector<double> residual) {
    std::vector<double> step(u_.size());
    std::vector<double> direction(u_.size());
    std::vector<double> product(u_.size());
    Vector moved(trace_.size());
    double size = 0;
    for (std::size_t steps = 0; steps < hessian_.most_conjugate_steps(); ++steps) {
      context_.poll();
      ++conjugate_steps_;
      const double size_before = std::exchange(size, 0.0);
      bool solved = true;
      for (const std::size_t j : support) {
        size += residual[j] * residual[j] / hessian_.diagonal(j);
        solved = solved && std::abs(residual[j]) <= lasso_.tolerance / 2;
      }
      if (solved) break;
      const double kept = size_before > 0 ? size / size_before : 0.0;
      std::ranges::fill(moved, 0.0);
      double diagonal_bend = 0;
      for (const std::size_t j : support) {
        direction[j] = residual[j] / hessian_.diagonal(j) + kept * direction[j];
        diagonal_bend += hessian_.diagonal(j) * direction[j] * direction[j];
        hessian_.move(j, direction[j], moved);
      }
      double bend = 0;
      for (const std::size_t j : support) {
        product[j] = hessian_.read(j, moved);
        bend += direction[j] * product[j];
      }
      // Along dependent columns only the penalty changes, and the step runs on until a weight is 0.
      const double least_bend = std::numeric_limits<double>::epsilon() * diagonal_bend;
      const double length = size / std::max(bend, least_bend);
      if (!std::isfinite(length)) break;
      for (const std::size_t j : support) {
        step[j] += length * direction[j];
        residual[j] -= length * product[j];
      }
      const auto crosses = [&](std::size_t j) { return (u_[j] + step[j]) * u_[j] < 0; };
      if (bend <= least_bend || (Hessian::stops_at_zero && std::ranges::any_of(support, crosses)))
        break;
    }
    return step;
  }

  const Lasso& lasso_;
  const Hessian& hessian_;
  const runtime::Context& context_;
  std::vector<double> u_;
  Vector trace_;
  std::size_t conjugate_steps_ = 0;
};

}  // namespace

linalg::SparseRows& ColumnCopy::take(const Design& x, RowList rows, RowList columns,
                                     const runtime::Context& context) {
  if (!all_ && x.sparse() != nullptr &&
      linalg::entries_of(taken_) > linalg::entries_of(*x.sparse()) / 2) {
    all_ = linalg::transposed(*x.sparse());
  }
  if (!all_) {
    taken_ = {0, 0, 0};  // Lest three copies be held at once.
    return taken_ = linalg::transposed(x.part(rows, columns, context));
  }
  std::vector<std::int32_t> place_of(x.rows(), -1);
  for (std::size_t k = 0; k < rows.size(); ++k) place_of[rows[k]] = static_cast<std::int32_t>(k);
  const std::size_t most = linalg::entries_of(*all_) + rows.size() + 1;
  std::int32_t* const indices = runtime::as_scratch(taken_.indices, most);
  double* const values = runtime::as_scratch(taken_.values, most);
  taken_.row_starts.resize(1);
  taken_.columns = rows.size();
  std::int64_t count = 0;
  const auto append = [&](std::size_t row, double value) {
    indices[count] = place_of[row];
    values[count] = value;
    count += place_of[row] >= 0 ? 1 : 0;
  };
  for (const RowIndex j : columns) {
    context.poll();
    if (j == x.features()) {
      for (const RowIndex row : rows) append(row, x.constant());
    } else {
      const linalg::SparseRow column = linalg::sparse_row(*all_, j);
      for (std::size_t at = 0; at < column.values.size(); ++at) {
        append(static_cast<std::size_t>(column.indices[at]), column.values[at]);
      }
    }
    taken_.row_starts.push_back(count);
  }
  return taken_;
}

std::vector<RowIndex> working_columns(const Vector& w, const Vector& gradient, std::size_t most) {
  const auto keep_worst = [&](std::vector<RowIndex>& columns, std::size_t count) {
    if (columns.size() <= count) return;
    std::ranges::nth_element(
        columns, columns.begin() + static_cast<std::ptrdiff_t>(count), {},
        [&](RowIndex j) { return std::pair(-std::abs(l1_derivative(w[j], gradient[j])), j); });
    columns.resize(count);
  };
  std::vector<RowIndex> used;
  std::vector<RowIndex> wanting;
  for (RowIndex j = 0; j < w.size(); ++j) {
    if (w[j] != 0 || std::abs(gradient[j]) > 1) (w[j] != 0 ? used : wanting).push_back(j);
  }
  keep_worst(wanting, std::max({used.size(), least_new_columns, wanting.size() / 8}));
  used.insert(used.end(), wanting.begin(), wanting.end());
  keep_worst(used, most);
  std::ranges::sort(used);
  return used;
}

Vector solve_lasso(const Lasso& lasso, const linalg::PaddedMatrix& gram,
                   const runtime::Context& context) {
  const MatrixHessian hessian(lasso, gram);
  return LassoSolver(lasso, hessian, context).solve();
}

Vector solve_lasso(const Lasso& lasso, const Design& x, WeightedRows curved, ColumnCopy& copy,
                   const runtime::Context& context) {
  ColumnHessian hessian(lasso, x, curved, copy, context);
  const double intercept = lasso.w[x.features()];
  if (intercept == 0 || !std::isnormal(hessian.diagonal(lasso.columns.size() - 1))) {
    return LassoSolver(lasso, hessian, context).solve();
  }

  // Words that add up to about the same in every row are nearly collinear with the constant column,
  // and sweeps would zigzag. While the intercept keeps its sign, it can be solved for instead.
  const RowList others = lasso.columns.first(lasso.columns.size() - 1);
  const double pull = lasso.gradient[x.features()] + std::copysign(1.0, intercept);
  double change = -pull / hessian.diagonal(others.size());
  hessian.centre();
  Vector gradient = lasso.gradient;
  for (std::size_t j = 0; j < others.size(); ++j) gradient[others[j]] -= hessian.mean(j) * pull;
  const Lasso centred{others, lasso.curvature, lasso.w, gradient, lasso.tolerance, lasso.effort};
  Vector w = LassoSolver(centred, hessian, context).solve();
  for (std::size_t j = 0; j < others.size(); ++j) {
    change -= hessian.mean(j) * (w[others[j]] - lasso.w[others[j]]);
  }
  w[x.features()] += change;
  if (w[x.features()] * intercept >= 0) return w;
  // The step ends where the intercept reaches 0.
  for (const RowIndex j : others) w[j] = std::lerp(lasso.w[j], w[j], -intercept / change);
  w[x.features()] = 0;
  return w;
}

}  // namespace fitlet::linear
