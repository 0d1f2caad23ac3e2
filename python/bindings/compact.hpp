#pragma once

#include <nanobind/nanobind.h>

namespace fitlet::python {

void bind_compact(nanobind::module_& module);

}  // namespace fitlet::python
