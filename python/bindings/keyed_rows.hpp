#pragma once

#include <nanobind/nanobind.h>

namespace fitlet::python {

/// Binds the one-row calls of the ridge learners on dicts, in which an absent key is 0.
void bind_keyed_rows(nanobind::module_& module);

}  // namespace fitlet::python
