#include "compact.hpp"

#include <nanobind/stl/map.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <cstdint>
#include <functional>
#include <numeric>
#include <optional>

#include "arrays.hpp"
#include "fitlet/compact_parts.hpp"
#include "fitlet/compact_warning.hpp"
#include "model.hpp"
#include "warnings.hpp"

namespace fitlet::python {
namespace {

using namespace nb::literals;
using Numbers = VectorArray<double>;
/// A `gamma` of None leaves it to the learner.
CompactOptions make_compact_options(bool regression, std::size_t n_centers, std::size_t max_bytes,
                                    double c, std::optional<double> gamma, double epsilon,
                                    std::map<double, double> class_weight, bool balance_classes,
                                    bool probability, std::uint64_t random_state, int n_jobs) {
  CompactOptions options{.regression = regression,
                         .n_centers = n_centers,
                         .max_bytes = max_bytes,
                         .C = c,
                         .gamma = gamma ? Gamma(*gamma) : Gamma(),
                         .epsilon = epsilon,
                         .class_weight = std::move(class_weight),
                         .balance_classes = balance_classes,
                         .probability = probability,
                         .random_state = random_state,
                         .n_jobs = n_jobs};
  validate(options);
  return options;
}

/// The classes are numbered from 0. `train` takes a round's four parts, and returns a list of
/// cores. Returns the model, and any warning about its rounding.
auto fit_compact_model(nb::handle x, const Numbers& y, const Weights& sample_weight,
                       std::size_t classes, const CompactOptions& options, std::size_t rounds,
                       nb::handle train) {
  CompactParts parts{std::vector<double>(classes), rounds};
  std::iota(parts.classes.begin(), parts.classes.end(), 0.0);
  parts.train = [&](const CompactRound& round) {
    const nb::gil_scoped_acquire gil;
    std::vector<CompactModel> models;
    for (const nb::handle core :
         train(CompactSvm(round.start), round.target_spread, round.number, round.rounds)) {
      models.push_back(nb::cast<const CompactSvm&>(core).model());
    }
    return models;
  };
  const Samples rows = samples_of(x);
  return without_gil([&] {
    const std::span<const double> weights = weights_of(sample_weight);
    const CompactSvm svm(fit_compact_in_parts(parts, rows, span_of(y), options, weights),
                         options.n_jobs);
    return std::pair(svm, rounding_warning(svm, rows, span_of(y), weights));
  });
}

CompactSvm train_part(nb::handle x, const Numbers& y, const Weights& sample_weight,
                      const CompactOptions& options, const CompactSvm& start, double target_spread,
                      std::size_t number, std::size_t rounds) {
  const Samples rows = samples_of(x);
  return without_gil([&] {
    return CompactSvm(train_compact_part({start.model(), target_spread, number, rounds}, rows,
                                         span_of(y), options, weights_of(sample_weight)));
  });
}

/// A core never changes, so that threads may share it. This returns another.
CompactSvm adapted(CompactSvm svm, nb::handle x, const Numbers& y, const Weights& sample_weight,
                   int n_jobs) {
  const Samples rows = samples_of(x);
  return without_gil([&] {
    svm.set_n_jobs(n_jobs);
    svm.partial_fit(rows, span_of(y), weights_of(sample_weight));
    return svm;
  });
}

/// Binds answer(svm, rows, clamped). A single row is done sooner than the GIL could be given up.
template <class Answer>
auto on_rows(const Answer& answer) {
  return [answer](CompactSvm svm, nb::handle x, int n_jobs) {
    svm.set_n_jobs(n_jobs);
    const Samples rows = samples_of(x);
    std::uint64_t clamped = 0;
    const auto work = [&] { return std::invoke(answer, svm, rows, &clamped); };
    auto result = rows.rows() == 1 ? work() : without_gil(work);
    warn_if_clamped(clamped);
    return to_numpy(std::move(result));
  };
}

auto map_of(const CompactSvm& svm) {
  const RadialMap& map = svm.model().map;
  return std::tuple(to_numpy(map.offsets), to_numpy(map.multipliers), to_numpy(map.projection),
                    to_numpy(map.centers));
}

}  // namespace

void bind_compact(nb::module_& module) {
  const nb::class_<CompactOptions> options(module, "CompactOptions");
  using Self = const CompactSvm&;
  using Rows = const Samples&;
  nb::class_<CompactSvm>(module, "CompactSvm")
      .def("__getstate__", [](Self self) { return state_of(self); })
      .def("__setstate__",
           [](CompactSvm& unmade, const nb::bytes& state) {
             new (&unmade) CompactSvm(std::get<CompactSvm>(learner_in(state)));
           })
      .def("predict", on_rows(&CompactSvm::predict))
      .def("decision_function", on_rows(&CompactSvm::decision_function))
      .def("predict_proba", on_rows(&CompactSvm::predict_proba))
      .def("kernel_values", on_rows([](Self self, Rows x, std::uint64_t* /*clamped*/) {
             return self.kernel_values(x);
           }))
      .def("adapted", adapted, "x"_a, "y"_a, "sample_weight"_a.none(), "n_jobs"_a)
      .def("map", map_of)
      .def("classes", [](Self self) { return to_numpy(self.model().classes); })
      .def_prop_ro(
          "type",
          [](Self self) { return self.model().classes.empty() ? "compact_svr" : "compact_svc"; })
      .def_prop_ro("n_centers", [](Self self) { return self.model().n_centers(); })
      .def_prop_ro("n_bytes", [](Self self) { return self.model().bytes(); })
      .def_prop_ro("integer", [](Self self) { return self.model().tables.has_value(); })
      .def_prop_ro("probability", [](Self self) { return !self.model().prob_a.empty(); });
  module.def("compact_options", make_compact_options, "regression"_a, "n_centers"_a, "max_bytes"_a,
             "C"_a, "gamma"_a.none(), "epsilon"_a, "class_weight"_a, "balance_classes"_a,
             "probability"_a, "random_state"_a, "n_jobs"_a);
  module.def("fit_compact", fit_compact_model, "x"_a, "y"_a, "sample_weight"_a.none(), "classes"_a,
             "options"_a, "rounds"_a = 0, "train"_a.none() = nb::none());
  module.def("train_compact_part", train_part, "x"_a, "y"_a, "sample_weight"_a.none(), "options"_a,
             "start"_a, "target_spread"_a, "number"_a, "rounds"_a);
  module.def("compact_part_rows", compact_part_rows);
  module.attr("compact_passes") = compact_passes;
  module.attr("compact_examples_per_class") = compact_examples_per_class;
}

}  // namespace fitlet::python
