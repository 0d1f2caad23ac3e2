#include "linalg/triangular.hpp"

#include <algorithm>
#include <cmath>

#include "linalg/vectors.hpp"
#include "runtime/threads.hpp"

namespace fitlet::linalg {
namespace {

constexpr std::size_t leaf_size = 16;

bool factor_leaf(const Block& a) {
  for (std::size_t i = 0; i < a.rows; ++i) {
    for (std::size_t j = 0; j <= i; ++j) {
      double value = a(i, j);
      for (std::size_t k = 0; k < j; ++k) value -= a(i, k) * a(j, k);
      if (j == i && !(value > 0.0)) return false;
      a(i, j) = j == i ? std::sqrt(value) : value / a(j, j);
    }
  }
  return true;
}

void invert_leaf(const Block& lower) {
  for (std::size_t i = 0; i < lower.rows; ++i) {
    const double inverse = 1.0 / lower(i, i);
    for (std::size_t j = 0; j < i; ++j) {
      double value = 0.0;
      for (std::size_t k = j; k < i; ++k) value += lower(i, k) * lower(k, j);
      lower(i, j) = -value * inverse;
    }
    lower(i, i) = inverse;
  }
}

/// Works by halves, so that nearly all the arithmetic is in matrix products.
class Inverter {
 public:
  explicit Inverter(std::size_t threads) : most_threads_(threads) {}

  /// Inverts a lower triangle or, with `factor`, the Cholesky factor of a symmetric matrix.
  bool invert(const Block& a, bool factor) {
    if (a.rows <= leaf_size) {
      if (factor && !factor_leaf(a)) return false;
      invert_leaf(a);
      for (std::size_t i = 0; i < a.rows; ++i) std::fill(a.row(i) + i + 1, a.row(i) + a.rows, 0.0);
      return true;
    }
    const std::size_t half = runtime::padded(a.rows / 2);
    const std::size_t rest = a.rows - half;
    const Block top = a.part(0, 0, half, half);
    const Block side = a.part(half, 0, rest, half);
    const Block bottom = a.part(half, half, rest, rest);
    const std::size_t threads = half < 64 ? 1 : most_threads_;

    if (!invert(top, factor)) return false;
    if (factor) {
      // L21 = A21 M11', and A22 -= L21 L21'.
      left_.assign(side.view(), Shape::full, threads);
      right_.assign(top.view(), Shape::lower, threads);
      add_product(side, left_, right_, {.accumulate = false, .threads = threads});
      left_.assign(side.view(), Shape::full, threads);
      add_product(bottom, left_, left_,
                  {.scale = -1.0, .result = Shape::lower, .threads = threads});
    } else {
      left_.assign(side.view(), Shape::full, threads);
    }
    // M21 = -M22 (L21 M11).
    right_.assign(top.transposed(), Shape::upper, threads);
    add_product(side, left_, right_, {.accumulate = false, .threads = threads});
    if (!invert(bottom, factor)) return false;
    left_.assign(bottom.view(), Shape::lower, threads);
    right_.assign(side.transposed(), Shape::full, threads);
    add_product(side, left_, right_, {.scale = -1.0, .accumulate = false, .threads = threads});
    for (std::size_t i = 0; factor && i < half; ++i) std::fill_n(a.row(i) + half, rest, 0.0);
    return true;
  }

 private:
  std::size_t most_threads_;
  Panels left_;
  Panels right_;
};

/// rows = rows factor'.
void multiply_packed(PaddedMatrix& rows, const MatrixView& factor, Shape shape,
                     std::size_t threads) {
  add_product(rows.block(), Panels(rows.view(), Shape::full, threads),
              Panels(factor, shape, threads), {.accumulate = false, .threads = threads});
}

}  // namespace

bool invert_cholesky(const Block& a, std::size_t threads) {
  return Inverter(threads).invert(a, true);
}

void invert_lower(const Block& lower, std::size_t threads) {
  Inverter(threads).invert(lower, false);
}

void multiply_lower(const PaddedMatrix& lower, double* x) {
  for (std::size_t i = lower.rows(); i-- > 0;) x[i] = dot(lower.row(i), x, i + 1);
}

void multiply_lower_transposed(const PaddedMatrix& lower, double* x) {
  for (std::size_t i = 0; i < lower.rows(); ++i) {
    add_scaled(x, x[i], lower.row(i), i);
    x[i] *= lower(i, i);
  }
}

void multiply_lower(const PaddedMatrix& lower, PaddedMatrix& rows, std::size_t threads) {
  if (rows.rows() >= Panels::rows_worth_packing)
    return multiply_packed(rows, lower.view(), Shape::lower, threads);
  runtime::parallel_for(rows.rows(), threads, [&](std::size_t i, std::size_t /*member*/) {
    multiply_lower(lower, rows.row(i));
  });
}

void multiply_lower_transposed(const PaddedMatrix& lower, PaddedMatrix& rows, std::size_t threads) {
  if (rows.rows() >= Panels::rows_worth_packing)
    return multiply_packed(rows, lower.transposed(), Shape::upper, threads);
  runtime::parallel_for(rows.rows(), threads, [&](std::size_t i, std::size_t /*member*/) {
    multiply_lower_transposed(lower, rows.row(i));
  });
}

std::vector<double> column_squares(const PaddedMatrix& lower) {
  std::vector<double> squares(lower.rows());
  for (std::size_t i = 0; i < lower.rows(); ++i) {
    const double* const row = lower.row(i);
    for (std::size_t j = 0; j <= i; ++j) squares[j] += row[j] * row[j];
  }
  return squares;
}

}  // namespace fitlet::linalg
