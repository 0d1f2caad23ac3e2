#pragma once

#include <cstddef>
#include <variant>

#include "fitlet/matrix.hpp"
#include "fitlet/sparse.hpp"

namespace fitlet {

/// Dense or sparse rows that own their values.
using SampleMatrix = std::variant<Matrix, SparseMatrix>;

/// Dense or sparse rows that the caller owns. Every matrix and view converts to it.
class Samples {
 public:
  Samples(const MatrixView& dense) : view_(dense) {}
  Samples(const Matrix& dense) : view_(MatrixView(dense)) {}
  Samples(const SparseView& sparse) : view_(sparse) {}
  Samples(const SparseMatrix& sparse) : view_(SparseView(sparse)) {}
  Samples(const SampleMatrix& either)
      : Samples(std::visit([](const auto& rows) { return Samples(rows); }, either)) {}

  /// Null if the rows are of the other kind.
  [[nodiscard]] const MatrixView* dense() const { return std::get_if<MatrixView>(&view_); }
  [[nodiscard]] const SparseView* sparse() const { return std::get_if<SparseView>(&view_); }

  [[nodiscard]] std::size_t rows() const { return dense() ? dense()->rows() : sparse()->rows(); }
  [[nodiscard]] std::size_t columns() const {
    return dense() ? dense()->columns() : sparse()->columns();
  }

 private:
  std::variant<MatrixView, SparseView> view_;
};

}  // namespace fitlet
