#pragma once

#include <nanobind/nanobind.h>

#include <cstring>
#include <span>

namespace fitlet::python {

/// One row, if the object is a plain vector of float64. The buffer protocol takes a quarter of the
/// time of an ndarray cast, which matters when the row itself takes less.
class RowBuffer {
 public:
  explicit RowBuffer(nanobind::handle object, int flags = 0) {
    if (PyObject_CheckBuffer(object.ptr()) == 0) return;
    held_ = PyObject_GetBuffer(object.ptr(), &buffer_, PyBUF_ND | PyBUF_FORMAT | flags) == 0;
    if (!held_) PyErr_Clear();
  }
  RowBuffer(const RowBuffer&) = delete;
  RowBuffer& operator=(const RowBuffer&) = delete;
  ~RowBuffer() {
    if (held_) PyBuffer_Release(&buffer_);
  }

  explicit operator bool() const {
    return held_ && buffer_.ndim == 1 && std::strcmp(buffer_.format, "d") == 0;
  }
  [[nodiscard]] std::span<double> values() const {
    return {static_cast<double*>(buffer_.buf), static_cast<std::size_t>(buffer_.shape[0])};
  }

 private:
  Py_buffer buffer_{};
  bool held_ = false;
};

}  // namespace fitlet::python
