#pragma once

#include <nanobind/nanobind.h>

namespace fitlet::python {

/// Training, updating and scoring a Model on a file or a table, as the command does.
void bind_pipeline(nanobind::module_& module);

}  // namespace fitlet::python
