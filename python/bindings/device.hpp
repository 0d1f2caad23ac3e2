#pragma once

#include <nanobind/nanobind.h>

namespace fitlet::python {

/// The fixed-point SVM, its sweep, and the C export.
void bind_device(nanobind::module_& module);

}  // namespace fitlet::python
