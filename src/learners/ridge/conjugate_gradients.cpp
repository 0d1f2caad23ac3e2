#include "learners/ridge/conjugate_gradients.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <vector>

#include "linalg/samples.hpp"
#include "linalg/sparse_layouts.hpp"
#include "linalg/sparse_products.hpp"
#include "runtime/threads.hpp"

namespace fitlet::ridge {
namespace {

using linalg::PaddedMatrix;
using linalg::sparse_lanes;
using Vectors = runtime::AlignedVector<double>;

/// From this many outputs, one pass over the rows serves a whole group. With fewer, the empty lanes
/// cost more than the passes that they save.
constexpr std::size_t fewest_for_lanes = 3;

/// The smaller of the two systems that give the weights, each of the form (M'M + alpha I) v = b
/// but for centring. M is the weighted rows X or their transpose, and stays sparse:
///
///     primal  (X'X - c c' + alpha I) w = Z'T                   c = root of weight sum * mean
///     dual    (P X X' P + lift q q' + alpha I) a = T, w = X'P a    P = I - q q'
struct NormalEquations {
  NormalEquations(const CentredRows& centred, double penalty)
      : rows(centred),
        alpha(penalty),
        dual(rows.sparse()->rows() < rows.sparse()->columns()),
        matrix(dual ? linalg::grouped_by_length(linalg::transposed(*rows.sparse()), origins,
                                                rows.context())
                    : linalg::grouped_by_length(*rows.sparse(), origins, rows.context())),
        size(matrix.columns),
        centring(dual ? rows.null_direction() : rows.mean_high()),
        magnitudes(size),
        inverse_diagonal(size) {
    const std::vector<double>& roots = rows.roots();
    for (std::size_t i = 0; i < origins.size(); ++i) {
      for (auto at = matrix.row_starts[i]; at < matrix.row_starts[i + 1]; ++at) {
        const auto j = static_cast<std::size_t>(matrix.indices[at]);
        matrix.values[at] *= roots[dual ? j : origins[i]];
        magnitudes[j] += matrix.values[at] * matrix.values[at];
      }
    }
    for (std::size_t j = 0; j < size; ++j) {
      if (!dual) centring[j] *= std::sqrt(rows.weight_sum());
      const double diagonal = dual ? rows.magnitude(j) : magnitudes[j] - centring[j] * centring[j];
      inverse_diagonal[j] = 1.0 / (std::max(0.0, diagonal) + alpha);
    }
    const std::size_t members = rows.context().for_work(gradient_step_work(matrix, 1)).threads();
    for (std::size_t member = 0; member < members; ++member) {
      const auto before = static_cast<std::int64_t>(matrix.values.size() * member / members);
      row_bounds.push_back(std::ranges::lower_bound(matrix.row_starts, before) -
                           matrix.row_starts.begin());
    }
    row_bounds.push_back(origins.size());
  }

  /// The most that a residual of length 1 can leave the weights off by.
  [[nodiscard]] double sensitivity() const { return dual ? 0.5 / std::sqrt(alpha) : 1.0 / alpha; }

  const CentredRows& rows;
  double alpha;
  bool dual;
  std::vector<std::size_t> origins;
  linalg::SparseRows matrix;
  std::size_t size;
  /// c or q.
  std::vector<double> centring;
  /// The diagonal of M'M, which rounding errors scale with.
  std::vector<double> magnitudes;
  std::vector<double> inverse_diagonal;
  /// Where each thread's rows of M start.
  std::vector<std::size_t> row_bounds;
};

/// Conjugate gradients (Hestenes and Stiefel), preconditioned by the diagonal, for several outputs
/// at once. Element j of output k's vector is at j * Lanes + k.
template <std::size_t Lanes>
class ConjugateGradients {
 public:
  ConjugateGradients(const NormalEquations& system, const PaddedMatrix& right_sides,
                     std::size_t first)
      : system_(system),
        first_(first),
        count_(std::min(Lanes, right_sides.rows() - first)),
        right_(system.size * Lanes),
        solution_(right_.size()),
        projected_(system.dual ? right_.size() : 0),
        products_(system.row_bounds.size() - 1, Vectors(right_.size())) {
    for (std::size_t k = 0; k < count_; ++k) {
      for (std::size_t j = 0; j < system.size; ++j)
        right_[j * Lanes + k] = right_sides(first + k, j);
    }
  }

  bool solve(std::size_t most_steps) {
    // The steps aim for this relative error of the weights, and the result is kept if the true
    // residual proves the second. A closer aim wastes steps; a looser one leaves too little margin
    // for the drift between the two residuals.
    constexpr double aim = 1e-11;
    constexpr double enough = 1e-9;
    const double* const scales = system_.inverse_diagonal.data();
    Vectors residual = right_;
    Vectors direction(right_.size());
    Numbers previous_rho{};
    for (std::size_t step = 0; step < most_steps && !within(aim, residual); ++step) {
      const Numbers rho =
          sum([&](auto j, auto at) { return scales[j] * residual[at] * residual[at]; });
      const Numbers beta = ratios(rho, previous_rho);
      previous_rho = rho;
      each([&](auto j, auto at, auto k) {
        direction[at] = scales[j] * residual[at] + beta[k] * direction[at];
      });
      const Vectors& change = apply(direction);
      const Numbers step_length =
          ratios(rho, sum([&](auto, auto at) { return direction[at] * change[at]; }));
      if (step_length == Numbers{}) break;
      each([&](auto, auto at, auto k) {
        solution_[at] += step_length[k] * direction[at];
        residual[at] -= step_length[k] * change[at];
      });
    }
    // The running residual drifts. Only the true one, with a margin for its rounding, is proof.
    const Vectors& reached = apply(solution_);
    each([&](auto j, auto at, auto) {
      const double rounding =
          4 * std::numeric_limits<double>::epsilon() * system_.magnitudes[j] * solution_[at];
      residual[at] = right_[at] - reached[at];
      residual[at] += std::copysign(rounding, residual[at]);
    });
    return within(enough, residual);
  }

  void write_weights(PaddedMatrix& weights) {
    if (!system_.dual) {
      each([&](auto j, auto at, auto k) {
        if (k < count_) weights(first_ + k, j) = solution_[at];
      });
      return;
    }
    project(solution_, along_centring(solution_));
    Matrix grouped = Matrix::unset(system_.origins.size(), count_);
    linalg::sparse_outputs(system_.matrix, projected_.data(), Lanes, Numbers{}.data(),
                           {grouped.values().data(), grouped.rows(), count_, count_});
    for (std::size_t k = 0; k < count_; ++k) {
      for (std::size_t i = 0; i < grouped.rows(); ++i)
        weights(first_ + k, system_.origins[i]) = grouped(i, k);
    }
  }

 private:
  using Numbers = std::array<double, Lanes>;

  template <class Body>
  void each(const Body& body) const {
    for (std::size_t j = 0; j < system_.size; ++j) {
      for (std::size_t k = 0; k < Lanes; ++k) body(j, j * Lanes + k, k);
    }
  }

  template <class Term>
  [[nodiscard]] Numbers sum(const Term& term) const {
    Numbers sums{};
    each([&](auto j, auto at, auto k) { sums[k] += term(j, at); });
    return sums;
  }

  /// 0 for an output that is solved already, or lost to overflow.
  static Numbers ratios(Numbers above, const Numbers& below) {
    for (std::size_t k = 0; k < Lanes; ++k) {
      above[k] = std::isnormal(below[k]) && below[k] > 0.0 ? above[k] / below[k] : 0.0;
    }
    return above;
  }

  [[nodiscard]] Numbers along_centring(const Vectors& v) const {
    return sum([&](auto j, auto at) { return system_.centring[j] * v[at]; });
  }

  void project(const Vectors& v, const Numbers& along) {
    each([&](auto j, auto at, auto k) { projected_[at] = v[at] - along[k] * system_.centring[j]; });
  }

  const Vectors& apply(const Vectors& v) {
    Numbers along = along_centring(v);
    if (system_.dual) project(v, along);
    const runtime::Context team = system_.rows.context().split_into(products_.size());
    team.poll();
    runtime::run_team(team, [&](std::size_t member) {
      std::ranges::fill(products_[member], 0.0);
      linalg::add_normal_product(linalg::slice_rows(system_.matrix, system_.row_bounds[member],
                                                    system_.row_bounds[member + 1]),
                                 (system_.dual ? projected_ : v).data(), Lanes,
                                 products_[member].data());
    });
    Vectors& result = products_.front();
    for (std::size_t member = 1; member < products_.size(); ++member)
      each([&](auto, auto at, auto) { result[at] += products_[member][at]; });
    if (system_.dual) {
      const Numbers stray = along_centring(result);
      for (std::size_t k = 0; k < Lanes; ++k) along[k] = stray[k] - system_.rows.lift() * along[k];
    }
    const double alpha = system_.alpha;
    each([&](auto j, auto at, auto k) {
      result[at] += alpha * v[at] - along[k] * system_.centring[j];
    });
    return result;
  }

  /// Whether this residual bounds each output's weights to a relative `error`.
  [[nodiscard]] bool within(double error, const Vectors& residual) const {
    const Numbers left = sum([&](auto, auto at) { return residual[at] * residual[at]; });
    const Numbers weights = sum([&](auto, auto at) {
      const double v = solution_[at];
      return v * (system_.dual ? right_[at] - residual[at] - system_.alpha * v : v);
    });
    for (std::size_t k = 0; k < Lanes; ++k) {
      const double bound = error * std::sqrt(weights[k]);
      // Where squares underflow, the sum of the sizes still bounds the norm.
      const double norm = std::isnormal(left[k]) || k >= count_
                              ? std::sqrt(left[k])
                              : sum([&](auto, auto at) { return std::fabs(residual[at]); })[k];
      if (!(system_.sensitivity() * norm <= bound && std::isfinite(bound))) return false;
    }
    return true;
  }

  const NormalEquations& system_;
  std::size_t first_;
  std::size_t count_;
  Vectors right_;
  Vectors solution_;
  Vectors projected_;
  /// One for each thread.
  std::vector<Vectors> products_;
};

template <std::size_t Lanes>
bool solve_group(const NormalEquations& system, const PaddedMatrix& right_sides, std::size_t first,
                 std::size_t most_steps, PaddedMatrix& weights) {
  ConjugateGradients<Lanes> solver(system, right_sides, first);
  if (!solver.solve(most_steps)) return false;
  solver.write_weights(weights);
  return true;
}

}  // namespace

double gradient_step_work(const SparseView& x, std::size_t outputs) {
  // Measured costs: a scattered multiply-add against one of a matrix product, a group of outputs
  // against one output, and a vector's element against a matrix's entry.
  constexpr double per_entry = 30.0;
  constexpr std::size_t per_group = 2;
  constexpr std::size_t per_element = 2;
  const std::size_t passes =
      std::min(outputs, per_group * runtime::divide_up(outputs, sparse_lanes));
  const std::size_t entries = linalg::entries_of(x) + per_element * (x.rows() + x.columns());
  return per_entry * static_cast<double>(passes) * static_cast<double>(entries);
}

std::optional<PaddedMatrix> solve_by_conjugate_gradients(const CentredRows& rows, double alpha,
                                                         std::size_t most_steps) {
  const NormalEquations system(rows, alpha);
  PaddedMatrix weights(rows.targets().rows(), rows.sparse()->columns());
  // The primal's right sides wait in the rows that their solutions replace.
  if (!system.dual) rows.add_combination(rows.targets(), weights);
  const PaddedMatrix& right_sides = system.dual ? rows.targets() : weights;
  for (std::size_t first = 0; first < weights.rows();) {
    const bool together = weights.rows() - first >= fewest_for_lanes;
    const auto solve = together ? solve_group<sparse_lanes> : solve_group<1>;
    if (!solve(system, right_sides, first, most_steps, weights)) return std::nullopt;
    first += together ? sparse_lanes : 1;
  }
  return weights;
}

}  // namespace fitlet::ridge
