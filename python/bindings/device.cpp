#include "device.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>

#include "arrays.hpp"
#include "fitlet/word_lengths.hpp"
#include "model.hpp"
#include "warnings.hpp"

namespace fitlet::python {
namespace {

using namespace nb::literals;

FixedSvmOptions make_fixed_options(double c, double gamma, const FixedFormat& format, double tol,
                                   std::int64_t max_iter, int n_jobs,
                                   std::map<double, double> class_weight, bool balance_classes) {
  return {.C = c,
          .gamma = gamma,
          .format = format,
          .tol = tol,
          .max_iter = max_iter,
          .n_jobs = n_jobs,
          .class_weight = std::move(class_weight),
          .balance_classes = balance_classes};
}

template <auto method>
auto on_device_rows(FixedPointSvm svm, nb::handle x, int n_jobs) {
  const Samples rows = samples_of(x);
  svm.set_n_jobs(n_jobs);
  std::uint64_t clamped = 0;
  auto result = without_gil([&] { return (svm.*method)(rows, &clamped); });
  warn_if_clamped(clamped);
  return to_numpy(std::move(result));
}

std::uint64_t count_clamped(const FixedPointSvm& svm, nb::handle x) {
  const Samples rows = samples_of(x);
  std::uint64_t clamped = 0;
  without_gil([&] { return svm.predict(rows, &clamped); });
  return clamped;
}

void bind_fixed_svm(nb::module_& module) {
  nb::class_<FixedFormat>(module, "FixedFormat")
      .def(nb::init<int, int, int, int, int>())
      .def_ro("int_bits", &FixedFormat::int_bits)
      .def_ro("frac_bits", &FixedFormat::frac_bits)
      .def_ro("guard_bits", &FixedFormat::guard_bits)
      .def_ro("input_frac_bits", &FixedFormat::input_frac_bits)
      .def_ro("input_int_bits", &FixedFormat::input_int_bits);
  const nb::class_<FixedSvmOptions> options(module, "FixedSvmOptions");
  module.def("fixed_svm_options", make_fixed_options);

  using Self = const FixedPointSvm&;
  nb::class_<FixedPointSvm>(module, "FixedSvm")
      .def("__getstate__", [](Self self) { return state_of(self); })
      .def("__setstate__",
           [](FixedPointSvm& unmade, const nb::bytes& state) {
             new (&unmade) FixedPointSvm(std::get<FixedPointSvm>(learner_in(state)));
           })
      .def("predict", on_device_rows<&FixedPointSvm::predict>)
      .def("decision_function", on_device_rows<&FixedPointSvm::decision_function>)
      .def("class_scores", on_device_rows<&FixedPointSvm::class_scores>)
      .def("count_clamped", count_clamped)
      .def("as_floating_point", [](Self self) { return self.as_floating_point(); })
      .def_prop_ro("format", [](Self self) { return self.format(); })
      .def_prop_ro("gamma", [](Self self) { return std::ldexp(1.0, self.gamma_log2()); })
      .def_prop_ro("stalled", [](Self self) { return self.faults().stalled; })
      .def_prop_ro("overflowed", [](Self self) { return self.faults().overflowed; });

  module.def("fit_fixed_svm",
             [](nb::handle x, const VectorArray<double>& y, const FixedSvmOptions& chosen) {
               const Samples rows = samples_of(x);
               return without_gil([&] { return fit_fixed_svm(rows, span_of(y), chosen); });
             });
  module.def("fit_floating_svm", [](nb::handle x, const VectorArray<double>& y,
                                    const FixedSvmOptions& chosen) {
    const Samples rows = samples_of(x);
    return without_gil([&] { return SvmPredictor(fit_floating_svm(rows, span_of(y), chosen)); });
  });
}

void bind_sweep(nb::module_& module) {
  nb::class_<FormatScore>(module, "FormatScore")
      .def_ro("format", &FormatScore::format)
      .def_ro("refusal", &FormatScore::refusal)
      .def_ro("error", &FormatScore::error)
      .def_ro("iterations", &FormatScore::iterations)
      .def_ro("converged", &FormatScore::converged)
      .def_ro("memory_bits", &FormatScore::memory_bits)
      .def_ro("device_bytes", &FormatScore::device_bytes)
      .def_ro("safe", &FormatScore::safe);
  module.def(
      "sweep_word_lengths", [](nb::handle x, const VectorArray<double>& y,
                               const FixedSvmOptions& options, std::vector<int> widths,
                               double margin, std::size_t folds, bool shuffle, std::uint64_t seed) {
        const Samples rows = samples_of(x);
        WordLengthSweep sweep = without_gil([&] {
          return sweep_word_lengths(rows, span_of(y), options,
                                    make_folds(span_of(y), {folds, true, shuffle, seed}),
                                    {std::move(widths), Scaling::minmax, margin});
        });
        return std::pair(
            std::vector<std::vector<FormatScore>>{{sweep.floating}, sweep.words, sweep.inputs},
            sweep.smallest);
      });
}

}  // namespace

void bind_device(nb::module_& module) {
  bind_fixed_svm(module);
  bind_sweep(module);
}

}  // namespace fitlet::python
