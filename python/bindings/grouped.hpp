#pragma once

#include <nanobind/nanobind.h>

namespace fitlet::python {

void bind_grouped(nanobind::module_& module);

}  // namespace fitlet::python
