#pragma once

#include <nanobind/nanobind.h>

namespace fitlet::python {

/// Model files, and what they keep beside the learner.
void bind_model(nanobind::module_& module);

}  // namespace fitlet::python
