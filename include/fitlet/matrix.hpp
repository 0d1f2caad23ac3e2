#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "fitlet/allocator.hpp"

namespace fitlet {

enum class ElementType : std::uint8_t { float64, float32, uint8 };

template <class T>
concept Element =
    std::same_as<T, double> || std::same_as<T, float> || std::same_as<T, std::uint8_t>;

/// A table of numbers that the caller owns, one sample a row. Learners read it in place,
/// whatever its element type and strides.
class MatrixView {
 public:
  MatrixView() = default;

  /// Strides count elements, not bytes.
  template <Element T>
  MatrixView(const T* data, std::size_t rows, std::size_t columns, std::ptrdiff_t row_stride,
             std::ptrdiff_t column_stride)
      : data_(data),
        type_(std::same_as<T, double>  ? ElementType::float64
              : std::same_as<T, float> ? ElementType::float32
                                       : ElementType::uint8),
        rows_(rows),
        columns_(columns),
        row_stride_(row_stride),
        column_stride_(column_stride) {}

  /// Row-major, without gaps.
  template <Element T>
  MatrixView(const T* data, std::size_t rows, std::size_t columns)
      : MatrixView(data, rows, columns, static_cast<std::ptrdiff_t>(columns), 1) {}

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] ElementType type() const { return type_; }
  [[nodiscard]] std::ptrdiff_t row_stride() const { return row_stride_; }
  [[nodiscard]] std::ptrdiff_t column_stride() const { return column_stride_; }

  /// Calls `function` with a pointer, of the true element type, to the start of `row`.
  template <class Function>
  decltype(auto) visit_row(std::size_t row, const Function& function) const {
    const std::ptrdiff_t offset = static_cast<std::ptrdiff_t>(row) * row_stride_;
    if (type_ == ElementType::float64) return function(static_cast<const double*>(data_) + offset);
    if (type_ == ElementType::float32) return function(static_cast<const float*>(data_) + offset);
    return function(static_cast<const std::uint8_t*>(data_) + offset);
  }

  [[nodiscard]] double operator()(std::size_t row, std::size_t column) const {
    const std::ptrdiff_t offset = static_cast<std::ptrdiff_t>(column) * column_stride_;
    return visit_row(row, [&](const auto* start) { return static_cast<double>(start[offset]); });
  }

  [[nodiscard]] MatrixView slice_rows(std::size_t first, std::size_t count) const {
    return visit_row(first, [&](const auto* start) {
      return MatrixView(start, count, columns_, row_stride_, column_stride_);
    });
  }

 private:
  const void* data_ = nullptr;
  ElementType type_ = ElementType::float64;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::ptrdiff_t row_stride_ = 0;
  std::ptrdiff_t column_stride_ = 1;
};

/// A row-major table of doubles that owns its values.
class Matrix {
 public:
  Matrix() = default;
  Matrix(std::size_t rows, std::size_t columns, double value = 0.0)
      : rows_(rows), columns_(columns), values_(rows * columns, value) {}

  /// A matrix whose values must all be written before they are read.
  [[nodiscard]] static Matrix unset(std::size_t rows, std::size_t columns) {
    Matrix matrix(0, columns);
    matrix.values_.resize(rows * columns);
    matrix.rows_ = rows;
    return matrix;
  }

  [[nodiscard]] std::size_t rows() const { return rows_; }
  [[nodiscard]] std::size_t columns() const { return columns_; }

  [[nodiscard]] std::span<double> values() { return values_; }
  [[nodiscard]] std::span<const double> values() const { return values_; }
  [[nodiscard]] std::span<double> row(std::size_t index) {
    return values().subspan(index * columns_, columns_);
  }
  [[nodiscard]] std::span<const double> row(std::size_t index) const {
    return values().subspan(index * columns_, columns_);
  }
  [[nodiscard]] double& operator()(std::size_t row, std::size_t column) {
    return values_[row * columns_ + column];
  }
  [[nodiscard]] double operator()(std::size_t row, std::size_t column) const {
    return values_[row * columns_ + column];
  }

  /// Keeps the rows that remain; new rows are zero.
  void resize_rows(std::size_t rows) {
    values_.resize(rows * columns_, 0.0);
    rows_ = rows;
  }

  /// Makes room, so that resize_rows() up to `rows` does not move the values.
  void reserve_rows(std::size_t rows) { values_.reserve(rows * columns_); }

  operator MatrixView() const { return {values_.data(), rows_, columns_}; }
  bool operator==(const Matrix&) const = default;

 private:
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  std::vector<double, detail::UnsetAllocator<double>> values_;
};

}  // namespace fitlet
