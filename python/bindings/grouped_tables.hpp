#pragma once

#include <nanobind/nanobind.h>

namespace fitlet::python {

/// For a grouped model that has a table's columns.
void bind_grouped_tables(nanobind::module_& module);

}  // namespace fitlet::python
