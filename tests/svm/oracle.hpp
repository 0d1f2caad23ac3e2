#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "fitlet/svm.hpp"

// The definitions, written out plainly. Nothing here shares code with the library.

namespace fitlet::testing {

struct LabelledRows {
  Matrix x;
  std::vector<double> y;
};

/// Overlapping Gaussian classes 0, 1, ..., in turn.
LabelledRows overlapping_classes(std::size_t rows, std::size_t features, int classes,
                                 unsigned seed);

/// A smooth function with noise.
LabelledRows noisy_curve(std::size_t rows, std::size_t features, unsigned seed);

/// Column k is non-zero in about one row of k + 1, as words are in text.
Matrix zipf_matrix(std::size_t rows, std::size_t columns, unsigned seed);

SparseMatrix to_sparse(const Matrix& dense);

double plain_kernel(const Kernel& kernel, std::span<const double> a, std::span<const double> b);

/// Rows of `x` by decision functions, for a model fitted on `training`.
Matrix plain_decisions(const SvmModel& model, const Matrix& training, const Matrix& x);

/// The violation that LIBSVM's stopping rule bounds, in the worst of the model's problems. Infinite
/// if the coefficients break a constraint.
double plain_violation(const SvmModel& model, const LabelledRows& data, const SvmOptions& options,
                       std::span<const double> weights = {});

}  // namespace fitlet::testing
