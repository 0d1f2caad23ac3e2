#include <nanobind/nanobind.h>

#include "compact.hpp"
#include "device.hpp"
#include "export.hpp"
#include "fitlet/error.hpp"
#include "grouped.hpp"
#include "grouped_tables.hpp"
#include "in_place.hpp"
#include "keyed_rows.hpp"
#include "keys.hpp"
#include "linear.hpp"
#include "model.hpp"
#include "path.hpp"
#include "pipeline.hpp"
#include "posterior.hpp"
#include "reading.hpp"
#include "ridge.hpp"
#include "svm.hpp"
#include "table.hpp"

namespace nb = nanobind;

// nanobind raises InvalidInput, a std::invalid_argument, as ValueError.
NB_MODULE(_core, module) {  // NOLINT(performance-unnecessary-value-param)
  module.attr("version") = FITLET_VERSION;
  // A daemon thread's objects are still alive at exit, which is no leak.
  nb::set_leak_warnings(false);
  fitlet::python::find_main_thread();
  fitlet::python::bind_turns(module);
  const nb::exception<fitlet::FileError> file_error(module, "FileError", PyExc_OSError);
  fitlet::python::bind_model(module);
  fitlet::python::bind_ridge(module);
  fitlet::python::bind_keyed_rows(module);
  fitlet::python::bind_linear(module);
  fitlet::python::bind_compact(module);
  fitlet::python::bind_svm(module);
  fitlet::python::bind_device(module);
  fitlet::python::bind_export(module);
  fitlet::python::bind_table(module);
  fitlet::python::bind_reading(module);
  fitlet::python::bind_pipeline(module);
  fitlet::python::bind_path(module);
  fitlet::python::bind_posterior(module);
  fitlet::python::bind_keys(module);
  fitlet::python::bind_grouped(module);
  fitlet::python::bind_grouped_tables(module);
  fitlet::python::bind_learning_in_place(module);
}
