#pragma once

#include <nanobind/nanobind.h>

#include "fitlet/model.hpp"

namespace fitlet::python {

/// A learner's pickled state is its model file.
nanobind::bytes state_of(Learner learner);
Learner learner_in(const nanobind::bytes& state);

/// Model files, and what they keep beside the learner.
void bind_model(nanobind::module_& module);

}  // namespace fitlet::python
