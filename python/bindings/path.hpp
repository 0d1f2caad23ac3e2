#pragma once

#include <nanobind/stl/tuple.h>

#include <span>
#include <tuple>

#include "arrays.hpp"
#include "fitlet/ridge.hpp"

namespace fitlet::python {

/// The two parts of each row's Time. It has no rows where there are no times.
using TimeArray = nb::ndarray<const double, nb::shape<-1, 2>, nb::c_contig, nb::device::cpu>;
using PathArrays = std::tuple<NumpyArray<double>, NumpyArray<double>, NumpyArray<double>>;

std::span<const Time> times_of(const TimeArray& times);
PathArrays to_numpy(RidgePath path);

/// None, a number, or a text such as "60s" for a duration.
nb::object time_window_of(const RidgeOptions& options);
/// From str(window).
void set_time_window(RidgeOptions& options, nb::handle window);

void bind_path(nb::module_& module);

}  // namespace fitlet::python
