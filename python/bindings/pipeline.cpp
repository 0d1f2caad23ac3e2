#include "pipeline.hpp"

#include <fmt/format.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/pair.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/string_view.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/vector.h>

#include <algorithm>
#include <cmath>
#include <iterator>

#include "arrays.hpp"
#include "fitlet/error.hpp"
#include "fitlet/evaluate.hpp"
#include "fitlet/online_model.hpp"
#include "fitlet/text.hpp"
#include "fitlet/train.hpp"
#include "table.hpp"
#include "texts.hpp"
#include "warnings.hpp"

namespace fitlet::python {
namespace {

using namespace nb::literals;
using RowArray = VectorArray<std::uint32_t>;

using ClassWeights = std::vector<std::pair<nb::bytes, double>>;

NamedWeights named(const ClassWeights& class_weight) {
  NamedWeights weights;
  for (const auto& [label, weight] : class_weight) weights.emplace_back(from_python(label), weight);
  return weights;
}

template <class Learner>
Recipe with_classes(Learner learner, const ClassWeights& class_weight,
                    std::optional<std::uint64_t> seed) {
  learner.options.random_state = seed.value_or(learner.options.random_state);
  learner.class_weight = named(class_weight);
  return {std::move(learner)};
}

Recipe ridge_recipe(const RidgeOptions& options, const ClassWeights& class_weight,
                    bool balance_classes, bool probability) {
  return with_classes(
      RidgeRecipe{
          .options = options, .balance_classes = balance_classes, .probability = probability},
      class_weight, std::nullopt);
}

/// An empty list stands for the default grid.
Recipe ridge_search_recipe(const RidgeOptions& options, std::vector<double> alphas,
                           const std::optional<std::vector<double>>& forgettings) {
  return {RidgeRecipe{.options = options,
                      .choose_alpha = true,
                      .alphas = std::move(alphas),
                      .choose_forgetting = forgettings.has_value(),
                      .forgettings = forgettings.value_or(std::vector<double>())}};
}

Recipe svm_recipe(SvmOptions options, const ClassWeights& class_weight,
                  std::optional<std::uint64_t> seed) {
  return with_classes(SvmRecipe{std::move(options)}, class_weight, seed);
}

Recipe linear_recipe(LinearRecipe learner, const ClassWeights& class_weight,
                     std::optional<std::uint64_t> seed) {
  return with_classes(std::move(learner), class_weight, seed);
}

Recipe compact_recipe(const CompactOptions& options, const ClassWeights& class_weight,
                      std::optional<std::uint64_t> seed) {
  return with_classes(CompactRecipe{options}, class_weight, seed);
}

void set_search(Recipe& recipe, std::vector<double> c, std::vector<double> gamma,
                std::string scoring, const std::vector<std::pair<RowArray, RowArray>>& splits) {
  Search& search = recipe.search.emplace();
  search.tune = true;
  search.grid = {std::move(c), std::move(gamma)};
  search.scoring = std::move(scoring);
  const auto as_vector = [](const RowArray& array) {
    return std::vector(array.data(), array.data() + array.size());
  };
  for (const auto& [train, test] : splits) {
    search.given_folds.push_back({as_vector(train), as_vector(test)});
  }
}

/// A classifier makes a class of every value, which for amounts is a slip, and can take hours.
void refuse_amounts(const Schema& schema, const DataSummary& /*summary*/) {
  std::vector<double> numbers;
  numbers.reserve(schema.labels.size());
  for (const std::string& label : schema.labels) numbers.push_back(data::to_number(label));
  const auto is_text = [](double number) { return std::isnan(number); };
  const auto is_whole = [](double number) { return number == std::floor(number); };
  if (numbers.size() <= 2 || std::ranges::any_of(numbers, is_text) ||
      std::ranges::all_of(numbers, is_whole)) {
    return;
  }
  throw InvalidInput(
      fmt::format("Unknown label type: the target, {}, is continuous, and no classes\n"
                  "  hint: use a regressor, or give each class a name or a whole number",
                  schema.describe_targets()));
}

/// C, gamma, the scores as settings by folds, and the best setting.
auto grid_of(const Training& training) {
  const SvmTuning& tuning = training.tuning.value();
  Matrix scores(tuning.scores.size(), tuning.scores.front().fold_scores.size());
  for (std::size_t setting = 0; setting < scores.rows(); ++setting) {
    std::ranges::copy(tuning.scores[setting].fold_scores, scores.row(setting).begin());
  }
  return std::tuple(to_numpy(tuning.grid.C), to_numpy(tuning.grid.gamma),
                    to_numpy(std::move(scores)), tuning.best);
}

/// Binds work(subject, input, options), without the GIL.
template <class Subject, class Work>
auto on_input(const Work& work) {
  return [work](Subject subject, nb::handle given, const DataOptions& options) {
    const DataInput input = input_of(given);
    return without_gil([&] { return work(subject, input, options); });
  };
}

void bind_training(nb::module_& module) {
  nb::class_<Recipe>(module, "Recipe")
      .def_static("ridge", ridge_recipe, "options"_a, "class_weight"_a, "balance_classes"_a,
                  "probability"_a)
      .def_static("ridge_search", ridge_search_recipe, "options"_a, "alphas"_a,
                  "forgettings"_a.none())
      .def_static("svm", svm_recipe, "options"_a, "class_weight"_a, "seed"_a.none())
      .def_static("linear", linear_recipe, "options"_a, "class_weight"_a, "seed"_a.none())
      .def_static("compact", compact_recipe, "options"_a, "class_weight"_a, "seed"_a.none())
      .def_static(
          "fixed_svm",
          [](const FixedSvmOptions& options, bool floating, const ClassWeights& class_weight) {
            return Recipe{FixedSvmRecipe{options, floating, named(class_weight)}};
          })
      .def("set_scale",
           [](Recipe& self, std::string_view name) {
             self.scale = static_cast<Scaling>(std::ranges::find(scaling_names, name) -
                                               scaling_names.begin());
           })
      .def("set_pos_label",
           [](Recipe& self, const nb::bytes& label) { self.pos_label = from_python(label); })
      .def("refuse_amounts", [](Recipe& self) { self.data_read = refuse_amounts; })
      .def("set_search", set_search, "C"_a, "gamma"_a, "scoring"_a, "folds"_a);

  using Self = const Training&;
  nb::class_<Training>(module, "Training")
      .def_ro("model", &Training::model)
      .def_prop_ro("summary", [](Self self) { return self.summary; })
      .def_prop_ro("warnings", [](Self self) { return to_python(self.warnings); })
      .def("alphas", [](Self self) { return to_numpy(self.alphas); })
      .def("alpha_errors", [](Self self) { return to_numpy(self.alpha_errors); })
      .def("forgettings", [](Self self) { return to_numpy(self.forgettings); })
      .def("forgetting_errors", [](Self self) { return to_numpy(self.forgetting_errors); })
      .def("grid", grid_of);

  nb::class_<Dataset>(module, "Dataset")
      .def_static("read",
                  [](nb::handle given, const DataOptions& options) {
                    const DataInput input = input_of(given);
                    return without_gil([&] { return read_training_data(input, options); });
                  })
      .def_prop_ro("summary", [](const Dataset& self) { return self.summary; })
      .def("refuse_amounts", [](const Dataset& self) { refuse_amounts(self.schema, self.summary); })
      .def("targets", [](const Dataset& self) { return to_numpy(self.rows.y); })
      // This uses the rows up.
      .def("train", [](Dataset& self, const Recipe& recipe) {
        return without_gil([&] { return train(std::move(self), recipe); });
      });

  module.def("train", on_input<const Recipe&>([](const Recipe& recipe, const DataInput& input,
                                                 const DataOptions& options) {
               return train(input, recipe, options);
             }));
  module.def("score", on_input<const Model&>([](const Model& model, const DataInput& input,
                                                const DataOptions& options) {
               const Evaluation found = evaluate(model, input, options);
               const ErrorTally& errors = found.metrics.errors();
               const bool amounts = model.schema.task == Task::regress;
               // An unknown class counts as an error, but an unknown key would go unseen.
               DataSummary summary = found.summary;
               if (amounts) std::ranges::copy(found.warnings, std::back_inserter(summary.warnings));
               if (found.clamped > 0) summary.warnings.emplace_back(clamping_warning);
               return std::pair(amounts ? errors.r2() : 1 - errors.error(), std::move(summary));
             }));
}

/// Returns what was predicted for each row just before it was learned, one row after another.
std::pair<std::vector<double>, DataSummary> predict_and_learn(Model& model, const DataInput& input,
                                                              const DataOptions& options) {
  std::vector<double> all;
  DataReader reader = learning_reader(model, input, Reading::labelled, options);
  for (Rows rows; reader.read(rows, rows_per_block(model.schema));) {
    grow(model, reader.schema());
    const Matrix predicted = prequential(model, rows);
    all.insert(all.end(), predicted.values().begin(), predicted.values().end());
  }
  DataSummary summary = reader.summary();
  if (std::string warning = refill(model); !warning.empty()) {
    summary.warnings.push_back(std::move(warning));
  }
  return {std::move(all), std::move(summary)};
}

DataSummary learn_each_row(Model& model, const DataInput& input, const DataOptions& options) {
  DataReader reader = learning_reader(model, input, Reading::labelled, options);
  for (Rows rows; reader.read(rows, 1);) {
    grow(model, reader.schema());
    learn_one(model, rows, 0);
  }
  return reader.summary();
}

// These change a copy of the estimator's model, which a failure may leave in any state.
void bind_updates(nb::module_& module) {
  module.def("resume",
             on_input<Model&>([](Model& model, const DataInput& input, const DataOptions& options) {
               Training result = resume(std::move(model), input, options);
               model = std::move(result.model);
               std::ranges::move(result.warnings, std::back_inserter(result.summary.warnings));
               return result.summary;
             }));
  module.def("unlearn",
             on_input<Model&>([](Model& model, const DataInput& input, const DataOptions& options) {
               return unlearn(model, input, options);
             }));
  module.def("learn_one", on_input<Model&>(learn_each_row));
  module.def("prequential", [](Model& model, nb::handle input, const DataOptions& options) {
    auto [predicted, summary] = on_input<Model&>(predict_and_learn)(model, input, options);
    return std::pair(to_numpy(std::move(predicted)), std::move(summary));
  });
  module.def("merge", [](Model& model, const Model& other, bool same_start) {
    return without_gil([&] { return merge(model, other, same_start); });
  });
  module.def("add_classes",
             [](Model& model, const Texts& labels) { add_classes(model, from_python(labels)); });
}

}  // namespace

void bind_pipeline(nb::module_& module) {
  bind_training(module);
  bind_updates(module);
}

}  // namespace fitlet::python
