#pragma once

#include <nanobind/nanobind.h>

#include "fitlet/svm.hpp"

namespace fitlet::python {

/// Lets Ctrl-C, or any other signal handler that raises, end a fit.
bool check_signals(const SvmProgress& progress);

void bind_svm(nanobind::module_& module);

}  // namespace fitlet::python
