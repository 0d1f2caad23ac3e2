#pragma once

#include <nanobind/nanobind.h>

namespace fitlet::python {

void bind_svm(nanobind::module_& module);

}  // namespace fitlet::python
