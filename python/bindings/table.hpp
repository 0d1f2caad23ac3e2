#pragma once

#include <nanobind/nanobind.h>

#include "fitlet/table.hpp"

namespace fitlet::python {

/// A Table, which must outlive the result, or a path.
DataInput input_of(nanobind::handle given);

/// Table, which views Python's arrays and Arrow streams.
void bind_table(nanobind::module_& module);

}  // namespace fitlet::python
