#pragma once

#include <cstddef>
#include <vector>

#include "linalg/product.hpp"

namespace fitlet::linalg {

/// B = Q T Q' for a symmetric B, with Q orthogonal and T tridiagonal. Systems in a I + b B then
/// cost O(n) each in Q's coordinates, as with eigenvectors but at a fraction of their cost.
class Tridiagonal {
 public:
  /// Reads the lower triangle.
  explicit Tridiagonal(PaddedMatrix symmetric, const runtime::Context& context = {});

  /// matrix = Q' matrix.
  void rotate(PaddedMatrix& matrix, const runtime::Context& context) const;

  /// The factors L D L' of a I + b T.
  struct Shifted {
    /// L's entries below its diagonal, from 0 for the first row; and D's inverse.
    std::vector<double> multipliers;
    std::vector<double> inverse_pivots;

    /// x = (a I + b T)^-1 x.
    void solve(double* x) const;
    /// out[i] = z_i' (a I + b T)^-1 z_i for each column of z; `out` is padded.
    void quadratic_forms(const Block& z, double* out) const;
  };
  [[nodiscard]] Shifted shifted(double a, double b) const;

 private:
  /// Row i holds the reflection that cleared it, scaled so that H = I - v v'.
  PaddedMatrix reflections_;
  std::vector<double> diagonal_;
  std::vector<double> beside_;
};

}  // namespace fitlet::linalg
