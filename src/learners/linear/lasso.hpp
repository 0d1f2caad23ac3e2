#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "learners/linear/gram.hpp"

// The step of a proximal Newton method: over some columns, find the u that minimises
//
//     |u|_1 + gradient'(u - w) + (u - w)' H (u - w) / 2,        H = curvature G,
//
// where G is the Gram matrix of the curved rows.
namespace fitlet::linear {

struct Lasso {
  /// The columns that may change, in increasing order.
  std::span<const RowIndex> columns;
  double curvature;
  /// These have a number for each column of the design.
  const Vector& w;
  const Vector& gradient;
  /// How far a column may be from its condition of optimality.
  double tolerance;
  /// From 1. Work on columns stops early, after a time that grows as the square of this.
  int effort = 1;
  /// The work ends with the run of conjugate gradients that brings their steps to this many.
  std::size_t conjugate_budget = SIZE_MAX;
};

/// The entries that the steps of one fit work on, by columns.
class ColumnCopy {
 public:
  /// Those in the given rows and columns of `x`, which is the same in each call. Once a step has
  /// taken over half of a sparse `x`, the next ones pick theirs from a copy of all its columns.
  /// That spares each a transposition, and the first touch of new memory.
  linalg::SparseRows& take(const Design& x, RowList rows, RowList columns,
                           const runtime::Context& context);

 private:
  std::optional<linalg::SparseRows> all_;
  linalg::SparseRows taken_{0, 0, 0};
};

/// The columns that are in use, and those that most want to be, in increasing order. `gradient` is
/// that of the loss. If they are over `most`, those that are furthest from optimal are kept.
[[nodiscard]] std::vector<RowIndex> working_columns(const Vector& w, const Vector& gradient,
                                                    std::size_t most = SIZE_MAX);

/// Both return w with u in its columns. The first reads the lower triangle of their G, and the
/// second a copy of the columns' entries in the curved rows.
[[nodiscard]] Vector solve_lasso(const Lasso& lasso, const linalg::PaddedMatrix& gram,
                                 const runtime::Context& context);
[[nodiscard]] Vector solve_lasso(const Lasso& lasso, const Design& x, WeightedRows curved,
                                 ColumnCopy& copy, const runtime::Context& context);

}  // namespace fitlet::linear
