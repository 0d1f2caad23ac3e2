#pragma once

#include <cstddef>
#include <span>
#include <variant>

#include "fitlet/samples.hpp"
#include "linalg/samples.hpp"
#include "linalg/select_rows.hpp"
#include "linalg/sparse_layouts.hpp"
#include "runtime/aligned.hpp"
#include "runtime/context.hpp"

namespace fitlet::linear {

using linalg::RowIndex;
using RowList = std::span<const RowIndex>;
using Vector = runtime::AlignedVector<double>;

/// Dense rows whose values lie side by side.
template <class T>
struct DenseRows {
  const T* data;
  std::ptrdiff_t stride;
};

/// The design matrix X: the training rows, and after their features one constant column, whose
/// weight gives the intercept. That column is not stored, and is 0 if there is no intercept.
///
/// Costs, here and in the solvers, count in units of the time that a pass over sparse rows takes
/// for one entry. They only choose between methods that reach the same result.
class Design {
 public:
  using Storage = std::variant<DenseRows<double>, DenseRows<float>, SparseView>;

  /// `x` must be valid and outlive this.
  Design(const Samples& x, double constant, const runtime::Context& context);
  /// A dense copy of some of the rows of `x`, rounded to float32.
  Design(const Design& x, RowList rows);
  Design(const Design&) = delete;
  Design& operator=(const Design&) = delete;

  [[nodiscard]] const Storage& storage() const { return storage_; }
  [[nodiscard]] const SparseView* sparse() const { return std::get_if<SparseView>(&storage_); }
  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t features() const { return features_; }
  [[nodiscard]] std::size_t columns() const { return features_ + 1; }
  [[nodiscard]] double constant() const { return constant_; }
  void set_constant(double value) { constant_ = value; }

  /// A number for each column, and padding. Every such vector that is passed in must be this long.
  [[nodiscard]] Vector zeros() const { return Vector(runtime::padded(columns())); }

  /// The mean number of stored values in a row, and the cost of a pass over one.
  [[nodiscard]] double row_entries() const { return row_entries_; }
  [[nodiscard]] double row_cost() const;
  /// The mean of |x|^2 over a few rows, without the constant.
  [[nodiscard]] double typical_square() const;
  /// The team that is worth starting for work of this cost.
  [[nodiscard]] static runtime::Context team_for(double cost, const runtime::Context& context);

  /// Calls visit(column, value) for each stored value of a row, and for its constant.
  template <class Visit>
  void for_each_entry(RowIndex row, const Visit& visit) const {
    const auto read = [&]<class Rows>(const Rows& rows) {
      if constexpr (std::same_as<Rows, SparseView>) {
        const auto [indices, values] = linalg::sparse_row(rows, row);
        for (std::size_t at = 0; at < indices.size(); ++at) {
          visit(static_cast<std::size_t>(indices[at]), values[at]);
        }
      } else {
        const auto* const values = rows.data + rows.stride * row;
        for (std::size_t j = 0; j < features_; ++j) visit(j, double{values[j]});
      }
    };
    std::visit(read, storage_);
    visit(features_, constant_);
  }

  /// A copy of some rows' values in some columns, which are in increasing order.
  [[nodiscard]] linalg::SparseRows part(RowList rows, RowList columns,
                                        const runtime::Context& context) const;

  // x_k below is the row that rows[k] names.

  /// out[k] = x_k' w
  void multiply(RowList rows, const Vector& w, double* out, const runtime::Context& context) const;
  /// sum += the sum over k of scales[k] x_k
  void add_rows(RowList rows, const double* scales, Vector& sum,
                const runtime::Context& context) const;
  /// The same with each value of x_k squared.
  void add_squares(RowList rows, const double* scales, Vector& sum,
                   const runtime::Context& context) const;
  /// sum += the sum over k of scales[k] (x_k' w) x_k
  void add_projections(RowList rows, const double* scales, const Vector& w, Vector& sum,
                       const runtime::Context& context) const;

 private:
  /// Calls add(first, length, part) for runs of the places below `count`, side by side, and adds
  /// the parts to `sum`.
  template <class Add>
  void accumulate(std::size_t count, Vector& sum, const runtime::Context& context,
                  const Add& add) const;

  /// The places to take between two looks for a cancellation.
  [[nodiscard]] std::size_t run_length() const;

  std::size_t rows_;
  std::size_t features_;
  double constant_;
  double row_entries_;
  /// The rows, if the caller's cannot be read quickly in place.
  runtime::UnsetVector<double> doubles_;
  runtime::UnsetVector<float> floats_;
  SparseMatrix entries_;
  Storage storage_;
};

[[nodiscard]] double dot(const Vector& a, const Vector& b);
[[nodiscard]] Vector negated(Vector x);
/// y += scale x
void add_scaled(Vector& y, double scale, const Vector& x);

}  // namespace fitlet::linear
