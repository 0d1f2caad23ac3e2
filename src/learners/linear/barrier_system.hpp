#pragma once

#include <optional>

#include "learners/linear/hessian.hpp"
#include "learners/linear/problem.hpp"
#include "linalg/sparse_layouts.hpp"

namespace fitlet::linear {

/// The equations of an interior-point step, for diagonal matrices D and T that are above 0:
///
///     D step - X'duals = r,        duals = q - T X step.
///
/// It eliminates whichever of the two has more elements. The other way round, D or 1 / T would
/// alone fill most directions, and be lost to rounding.
class BarrierSystem {
 public:
  /// The arguments must outlive this.
  BarrierSystem(const Design& x, RowList rows, const runtime::Context& context);

  /// A number for each row, and padding. T and q must be this long.
  [[nodiscard]] Vector row_zeros() const { return Vector(runtime::padded(rows_.size() + 1)); }
  [[nodiscard]] bool is_wide() const { return transpose_.has_value(); }

  void factor(Vector t, Vector d);

  struct Result {
    Vector step;
    Vector duals;
    /// X step.
    Vector moves;
  };
  [[nodiscard]] Result solve(const Vector& r, const Vector& q) const;

  /// About -(D + X'TX)^-1 gradient, unless the rows are wide. It leaves out the directions that
  /// rounding hides, such as the difference of two timestamps, and so adds no noise of its own.
  [[nodiscard]] Vector rough_step(const Vector& gradient) const;

 private:
  /// The matrix that is factored is diagonal_ + A' weights_ A, where A is X or, for wide rows, X'.
  [[nodiscard]] const Design& a() const { return is_wide() ? *transpose_ : x_; }
  [[nodiscard]] RowList rows_of_a() const { return is_wide() ? columns_ : rows_; }
  [[nodiscard]] Vector solve_factored(const Vector& right_side) const;
  [[nodiscard]] Result solve_for_duals(const Vector& r, const Vector& q) const;

  const Design& x_;
  RowList rows_;
  const runtime::Context& context_;
  std::vector<RowIndex> columns_;
  linalg::SparseRows by_columns_{0, 0, 0};
  std::optional<Design> transpose_;
  Vector diagonal_;
  Vector weights_;
  std::optional<InverseHessian> inverse_;
};

}  // namespace fitlet::linear
