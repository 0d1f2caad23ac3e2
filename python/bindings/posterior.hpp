#pragma once

#include <nanobind/nanobind.h>

namespace fitlet::python {

/// What an online ridge regression says of its own uncertainty.
void bind_posterior(nanobind::module_& module);

}  // namespace fitlet::python
