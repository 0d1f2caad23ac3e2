#pragma once

#include <nanobind/nanobind.h>

namespace fitlet::python {

/// The options and the summary of a reading, and the reader that encodes rows for a fitted model.
void bind_reading(nanobind::module_& module);

}  // namespace fitlet::python
