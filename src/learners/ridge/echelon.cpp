#include "learners/ridge/echelon.hpp"

#include <algorithm>
#include <cmath>

#include "learners/ridge/ridge_arrays.hpp"
#include "linalg/vectors.hpp"
#include "runtime/threads.hpp"

namespace fitlet::ridge {
namespace {

using linalg::PaddedMatrix;
using linalg::Panels;

/// Reflections I - v v' that the later columns have yet to undergo. Together they turn a column a
/// into a - V'(W a), where w_i = v_i - sum over k < i of (v_k'v_i) w_k (the WY form of Bischof and
/// Van Loan), so they are applied by two matrix products.
class Reflections {
 public:
  /// With fewer, the products are bound by memory; with more, the columns that make the
  /// reflections take long, since they undergo them one at a time.
  static constexpr std::size_t block = 64;

  explicit Reflections(std::size_t length)
      : length_(length), v_(block + Panels::height, length), w_(v_) {}

  [[nodiscard]] std::size_t count() const { return count_; }

  void apply(double* column) const {
    for (std::size_t k = 0; k < count_; ++k) {
      const double* const v = v_.row(k) + top_;
      linalg::add_scaled(column + top_, -linalg::dot(v, column + top_, size()), v, size());
    }
  }

  /// Adds the reflection that turns the column from `pivot` down, of length `norm`, into one entry,
  /// and returns that entry.
  double add(const double* column, std::size_t pivot, double norm) {
    if (count_ == 0) top_ = pivot / Panels::height * Panels::height;
    const double entry = -std::copysign(norm, column[pivot]);
    double* const v = v_.row(count_);
    double* const w = w_.row(count_);
    std::copy(column + pivot, column + length_, std::fill_n(v, pivot, 0.0));
    v[pivot] -= entry;
    linalg::scale_vector(v, 1.0 / std::sqrt(norm * std::fabs(v[pivot])), length_);
    std::copy_n(v, length_, w);
    for (std::size_t k = 0; k < count_; ++k) {
      linalg::add_scaled(w + top_, -linalg::dot(v_.row(k) + top_, v + top_, size()),
                         w_.row(k) + top_, size());
    }
    ++count_;
    return entry;
  }

  /// Applies them to the columns from `first`, a multiple of 8, and starts afresh.
  void flush(PaddedMatrix& columns, std::size_t first, const runtime::Context& context) {
    // These stay in the second-level cache between the two products.
    constexpr std::size_t run = 48;
    const Panels w(w_.block().part(0, top_, count_, size()).view());
    const Panels v(v_.block().part(0, top_, count_, size()).transposed());
    const std::size_t left = columns.rows() - first;
    const runtime::Context team =
        context.for_work(2.0 * static_cast<double>(left * count_ * size()));
    std::vector<Panels> packed(team.threads());
    std::vector<PaddedMatrix> along(team.threads(), PaddedMatrix(run, count_));
    runtime::parallel_for(
        runtime::divide_up(left, run), team, [&](std::size_t part, std::size_t member) {
          const std::size_t count = std::min(run, left - part * run);
          const linalg::Block later = columns.block().part(first + part * run, top_, count, size());
          const linalg::Block parts = along[member].block().part(0, 0, count, count_);
          packed[member].assign(later.view());
          linalg::add_product(parts, packed[member], w, {.accumulate = false});
          packed[member].assign(parts.view());
          linalg::add_product(later, packed[member], v, {.scale = -1.0});
        });
    count_ = 0;
  }

 private:
  [[nodiscard]] std::size_t size() const { return length_ - top_; }

  std::size_t length_;
  /// The reflections are zero above this entry.
  std::size_t top_ = 0;
  std::size_t count_ = 0;
  PaddedMatrix v_;
  PaddedMatrix w_;
};

}  // namespace

EchelonFactor echelon_factor(PaddedMatrix columns, std::size_t features,
                             const runtime::Context& context) {
  const std::size_t m = columns.columns();
  Reflections reflections(m);
  // One for each pivot so far.
  std::vector<double> signs;
  for (std::size_t j = 0; j < columns.rows(); ++j) {
    context.poll();
    const std::size_t rank = signs.size();
    const bool due = reflections.count() >= Reflections::block || rank == m;
    if (due && reflections.count() > 0 && j % Panels::height == 0)
      reflections.flush(columns, j, context);
    double* const column = columns.row(j);
    reflections.apply(column);
    if (j >= features || rank == m) continue;
    const double rest = std::sqrt(linalg::dot(column + rank, column + rank, m - rank));
    const bool independent =
        rest > collinearity_tolerance * std::sqrt(linalg::dot(column, column, m));
    if (independent) {
      column[rank] = reflections.add(column, rank, rest);
      signs.push_back(std::copysign(1.0, column[rank]));
    }
    std::fill(column + signs.size(), column + m, 0.0);
  }

  const std::size_t rank = signs.size();
  EchelonFactor factor{Matrix::unset(rank, columns.rows()), {}};
  for (std::size_t first = 0; first < columns.rows(); first += Panels::height) {
    const std::size_t end = std::min(first + Panels::height, columns.rows());
    for (std::size_t i = 0; i < rank; ++i) {
      // Adding 0 turns -0 into 0, so that no trace of a reflection's sign is left.
      for (std::size_t j = first; j < end; ++j) factor.rows(i, j) = signs[i] * columns(j, i) + 0.0;
    }
  }
  for (std::size_t j = features; j < columns.rows(); ++j)
    factor.unexplained.push_back(
        linalg::dot(columns.row(j) + rank, columns.row(j) + rank, m - rank));
  return factor;
}

}  // namespace fitlet::ridge
