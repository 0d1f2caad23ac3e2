#include "arrays.hpp"

#include <cstdint>

#include "fitlet/error.hpp"

namespace fitlet::python {
namespace {

template <class T>
MatrixView typed_view(const TableArray& array) {
  return {static_cast<const T*>(array.data()), array.shape(0), array.shape(1), array.stride(0),
          array.stride(1)};
}

template <class T>
std::span<const T> span_at(nb::handle tuple, std::size_t index) {
  return span_of(nb::cast<VectorArray<T>>(tuple[index], false));
}

}  // namespace

MatrixView view_of(const TableArray& array) {
  if (array.dtype() == nb::dtype<double>()) return typed_view<double>(array);
  if (array.dtype() == nb::dtype<float>()) return typed_view<float>(array);
  if (array.dtype() == nb::dtype<std::uint8_t>()) return typed_view<std::uint8_t>(array);
  throw InvalidInput("expected an array of float64, float32 or uint8");
}

Samples samples_of(nb::handle rows) {
  if (!nb::isinstance<nb::tuple>(rows)) return view_of(nb::cast<TableArray>(rows, false));
  return SparseView{span_at<std::int64_t>(rows, 0), span_at<std::int32_t>(rows, 1),
                    span_at<double>(rows, 2), nb::cast<std::size_t>(rows[3])};
}

NumpyArray<double> to_numpy(Matrix matrix) {
  const auto [kept, owner] = hand_over(std::move(matrix));
  return {kept->values().data(), {kept->rows(), kept->columns()}, owner};
}

}  // namespace fitlet::python
