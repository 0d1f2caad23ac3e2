#pragma once

#include <nanobind/nanobind.h>

#include "fitlet/svm.hpp"

namespace fitlet::python {

/// Views an array, or a tuple (row starts, indices, values, columns), which must outlive the view.
Samples samples_of(nanobind::handle rows);

/// Lets Ctrl-C, or any other signal handler that raises, end a fit.
bool check_signals(const SvmProgress& progress);

void bind_svm(nanobind::module_& module);

}  // namespace fitlet::python
