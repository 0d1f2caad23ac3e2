#pragma once

#include <nanobind/nanobind.h>

namespace fitlet::python {

/// Learning a few rows through a Model without copying the learner, which would take longer than
/// the rows do.
void bind_learning_in_place(nanobind::module_& module);

}  // namespace fitlet::python
