#pragma once

#include <nanobind/nanobind.h>

#include "fitlet/ridge_classifier.hpp"
#include "shared.hpp"

namespace fitlet::python {

void bind_ridge(nanobind::module_& module);

}  // namespace fitlet::python
