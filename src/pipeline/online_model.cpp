#include "fitlet/online_model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>
#include <utility>

#include "data/reshaping.hpp"
#include "fitlet/error.hpp"
#include "learners/ridge/kinds.hpp"
#include "learners/ridge/widening.hpp"
#include "model/records.hpp"
#include "platform/crc32.hpp"

namespace fitlet {
namespace {

constexpr const char* weight_key = "weight_column";

using Classifier = OnlineRidgeClassifier;
using ridge::regression_of;
using ridge::with_regression;

/// Calls use(learner) with the model's ridge learner.
template <class AnyModel, class Use>
void with_ridge(AnyModel& model, const Use& use) {
  std::visit(
      [&]<class Kind>(Kind& kind) {
        if constexpr (ridge::RidgeKind<std::remove_const_t<Kind>>) {
          if (model.scaler.scaling != Scaling::none)
            throw InvalidInput("a model with a scaler cannot learn online");
          use(kind);
        } else {
          throw InvalidInput(fmt::format("this needs a ridge model, but the model's learner is {}",
                                         model::learner_names.at(model.learner.index())));
        }
      },
      model.learner);
}

int class_of(double label) {
  if (label != std::floor(label) || std::fabs(label) > std::numeric_limits<int>::max()) {
    throw InvalidInput(
        fmt::format("this model's classes are whole numbers, and {} is none", label));
  }
  return static_cast<int>(label);
}

std::vector<int> classes_in(const Matrix& y) {
  std::vector<int> labels(y.rows());
  std::ranges::transform(y.values(), labels.begin(), class_of);
  return labels;
}

template <class Kind>
auto targets_for(const Kind& /*kind*/, const Matrix& y) {
  if constexpr (std::same_as<Kind, Classifier>) {
    return classes_in(y);
  } else {
    return MatrixView(y);
  }
}

Matrix as_rows(Matrix predicted) { return predicted; }
Matrix as_rows(const std::vector<int>& predicted) { return model::as_column(predicted); }

std::vector<std::string> names_of(const Schema& schema, std::span<const std::size_t> features) {
  const std::vector<std::string> all = schema.feature_names();
  std::vector<std::string> names;
  for (const std::size_t feature : features) names.push_back(all[feature]);
  return names;
}

std::vector<std::size_t> sorted(std::vector<std::size_t> features) {
  std::ranges::sort(features);
  return features;
}

template <class Kind>
Kind rearranged(const Kind& kind, std::size_t features, const std::vector<std::size_t>& places) {
  if (features == places.size() && std::ranges::is_sorted(places)) return kind;
  return with_regression(kind, regression_of(kind).rearranged(features, places));
}

}  // namespace

Model blank_ridge(const Schema& schema, const RidgeOptions& options) {
  const bool classifies = schema.task == Task::classify;
  OnlineRidge blank(schema.features, classifies ? 0 : schema.outputs, options);
  // Equal numbers under other names are other rows.
  Lineage lineage;
  for (const Column& column : schema.columns)
    lineage.distinguish(platform::add_to_crc32(0, column.name));
  blank.set_lineage(std::move(lineage));
  if (classifies) return {schema, {}, Classifier(std::move(blank), {})};
  if (schema.task == Task::multilabel) return {schema, {}, OnlineRidgeMultiLabel(std::move(blank))};
  return {schema, {}, std::move(blank)};
}

void require_online(const Model& model) {
  with_ridge(model, [](const auto& kind) { regression_of(kind).require_online(); });
}

void fit(Model& model, const Rows& rows) {
  with_ridge(model, [&](auto& kind) { kind.fit(rows.x, targets_for(kind, rows.y), rows.weights); });
}

void partial_fit(Model& model, const Rows& rows) {
  with_ridge(model, [&](auto& kind) {
    kind.partial_fit(rows.x, targets_for(kind, rows.y), rows.weights);
  });
}

Matrix prequential(Model& model, const Rows& rows) {
  Matrix predicted;
  with_ridge(model, [&](auto& kind) {
    predicted = as_rows(kind.prequential(rows.x, targets_for(kind, rows.y), rows.weights));
  });
  return predicted;
}

void unlearn(Model& model, const Rows& rows) {
  with_ridge(model,
             [&](auto& kind) { kind.unlearn(rows.x, targets_for(kind, rows.y), rows.weights); });
}

void predict_one(const Model& model, std::span<const double> x, std::span<double> y) {
  with_ridge(model, [&]<class Kind>(const Kind& kind) {
    if constexpr (std::same_as<Kind, Classifier>) {
      y.front() = kind.predict_one(x);
    } else {
      kind.predict_one(x, y);
    }
  });
}

void learn_one(Model& model, std::span<const double> x, std::span<const double> y, double weight) {
  with_ridge(model, [&]<class Kind>(Kind& kind) {
    if constexpr (std::same_as<Kind, Classifier>) {
      kind.learn_one(x, class_of(y.front()), weight);
    } else {
      kind.learn_one(x, y, weight);
    }
  });
}

Matrix predict_with_std(const Model& model, SampleMatrix x) {
  const auto* const regression = std::get_if<OnlineRidge>(&model.learner);
  if (regression == nullptr) throw InvalidInput("only a ridge regression has standard deviations");
  x = model.transform(std::move(x));
  const Matrix means = regression->predict(x);
  const Matrix deviations = regression->predict_std(x);
  Matrix both(means.rows(), 2 * means.columns());
  for (std::size_t row = 0; row < both.rows(); ++row) {
    std::ranges::copy(deviations.row(row),
                      std::ranges::copy(means.row(row), both.row(row).begin()).out);
  }
  return both;
}

const RidgeOptions& ridge_options_of(const Model& model) {
  const RidgeOptions* options = nullptr;
  with_ridge(model, [&](const auto& kind) { options = &regression_of(kind).options(); });
  return *options;
}

DataReader weighted_reader(const Model& model, const std::filesystem::path& path, Reading reading,
                           DataOptions options) {
  const auto remembered = model.metadata.find(weight_key);
  if (options.weight.empty() && !options.no_weight && remembered != model.metadata.end()) {
    options.weight = remembered->second;
  }
  return {path, model.schema, reading, options};
}

DataReader learning_reader(const Model& model, const std::filesystem::path& path, Reading reading,
                           DataOptions options) {
  options.grow = ridge_options_of(model).random_features == 0;
  return weighted_reader(model, path, reading, std::move(options));
}

void remember_weight(Model& model, const DataOptions& options) {
  if (!options.weight.empty()) model.metadata[weight_key] = options.weight;
}

void grow(Model& model, const Schema& schema) {
  if (schema.features == model.schema.features &&
      schema.labels.size() == model.schema.labels.size()) {
    return;
  }
  with_ridge(model, [&](auto& kind) {
    if (schema.features == model.schema.features) return;
    if (ridge_options_of(model).random_features > 0)
      throw InvalidInput("cannot add inputs to random features");
    const std::vector<std::size_t> places = data::unite(model.schema, schema, 0.0).first_places;
    if (!std::ranges::is_sorted(places) || places.back() >= schema.features) {
      throw InvalidInput("the schema does not extend that of the model");
    }
    kind = with_regression(
        kind, OnlineRidge(ridge::widened(regression_of(kind).state(), schema.features, places)));
  });
  model.schema = schema;
}

void merge(Model& model, const Model& other) {
  double their_rows = 0.0;
  with_ridge(other, [&](const auto& kind) {
    their_rows = static_cast<double>(regression_of(kind).rows_seen());
  });
  with_ridge(model, [&]<class Kind>(Kind& ours) {
    const double all_rows = their_rows + static_cast<double>(regression_of(ours).rows_seen());
    data::UnitedSchema united =
        data::unite(model.schema, other.schema, their_rows / std::max(all_rows, 1.0));
    Kind theirs =
        rearranged(std::get<Kind>(other.learner), united.schema.features, united.second_places);
    if constexpr (std::same_as<Kind, Classifier>) {
      std::vector<int> classes = theirs.classes();
      for (int& label : classes)
        label = united.second_classes.empty() ? label : united.second_classes[label];
      theirs = theirs.relabelled(classes);
    }
    Kind merged = rearranged(ours, united.schema.features, united.first_places);
    merged.merge(theirs);
    ours = std::move(merged);
    model.schema = std::move(united.schema);
  });
}

SelectedModel select(const Model& model, std::size_t count) {
  std::optional<SelectedModel> result;
  with_ridge(model, [&](const auto& kind) {
    RidgeSelection found = regression_of(kind).select(count);
    // A schema yields its features in the file's order.
    const std::vector<std::size_t> kept = sorted(found.features);
    std::vector<std::size_t> places;
    places.reserve(count);
    for (const std::size_t feature : found.features) {
      places.push_back(
          static_cast<std::size_t>(std::ranges::lower_bound(kept, feature) - kept.begin()));
    }
    result = {Model(data::keep_features(model.schema, kept), {},
                    rearranged(with_regression(kind, std::move(found.model)), count, places)),
              names_of(model.schema, found.features), NAN};
  });
  return std::move(*result);
}

}  // namespace fitlet
