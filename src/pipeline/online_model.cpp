#include "fitlet/online_model.hpp"

#include <algorithm>
#include <utility>

#include "fitlet/error.hpp"
#include "fitlet/options.hpp"
#include "model/metadata_keys.hpp"
#include "pipeline/by_group.hpp"
#include "pipeline/ledger.hpp"
#include "pipeline/online_learner.hpp"
#include "pipeline/shard_names.hpp"
#include "pipeline/timed_rows.hpp"

namespace fitlet {
namespace {

using pipeline::grouped_in;
using pipeline::regression_of;
using pipeline::targets_for;
using pipeline::with_online_learner;

Matrix as_rows(Matrix predicted) { return predicted; }
Matrix as_rows(const std::vector<int>& predicted) { return model::as_column(predicted); }

/// Calls learn(learner), which learns the rows, and enters them in the ledger.
void learn_and_record(Model& model, const pipeline::RowRun& run, const auto& learn) {
  if (model.ledger) pipeline::require_recordable(*model.ledger, model.schema, run);
  if (regression_of(model).lineage().is_open()) {
    pipeline::learn_and_name(model, run, [&] { with_online_learner(model, learn); });
  } else {
    with_online_learner(model, learn);
  }
  if (model.ledger) pipeline::record(*model.ledger, model.schema, run);
}

}  // namespace

Model blank_ridge(const Schema& schema, const RidgeOptions& options,
                  const RidgeClassOptions& class_options, bool adaptive_std) {
  if (!schema.keys.empty()) return pipeline::blank_grouped(schema, options, adaptive_std);
  if (adaptive_std) throw InvalidOption(spelled("adaptive_std") + " needs " + spelled("group"));
  const bool classifies = schema.task == Task::classify;
  OnlineRidge blank(schema.features, classifies ? 0 : schema.outputs, options);
  const auto learner = [&]() -> Learner {
    if (classifies) return OnlineRidgeClassifier(std::move(blank), {}, class_options);
    if (schema.task == Task::multilabel) return OnlineRidgeMultiLabel(std::move(blank));
    return std::move(blank);
  };
  Model model(schema, {}, learner());
  model.ledger = pipeline::true_ledger(model);
  return model;
}

Model fitted_ridge(const Schema& schema, OnlineRidge regression, const Rows& rows) {
  Model model(schema, {}, std::move(regression));
  pipeline::name_fit(model, rows);
  model.ledger = pipeline::blank_ledger(model);
  if (model.ledger) pipeline::record(*model.ledger, schema, pipeline::RowRun(rows));
  return model;
}

void require_online(const Model& model) {
  if (grouped_in(model) == nullptr || model.scaler.scaling != Scaling::none)
    regression_of(model).require_online();
}

void fit(Model& model, const Rows& rows) {
  GroupedRidge* const grouped = grouped_in(model);
  if (grouped != nullptr || pipeline::has_time_window(model)) {
    Model blank = blank_ridge(model.schema, ridge_options_of(model), {},
                              grouped != nullptr && grouped->adaptive_std());
    partial_fit(blank, rows);
    model.learner = std::move(blank.learner);
    return;
  }
  std::optional<Ledger> ledger = pipeline::blank_ledger(model);
  if (ledger) pipeline::require_recordable(*ledger, model.schema, pipeline::RowRun(rows));
  with_online_learner(
      model, [&](auto& kind) { kind.fit(rows.x, targets_for(kind, rows.y), rows.weights); });
  pipeline::name_fit(model, rows);
  if (ledger) pipeline::record(*ledger, model.schema, pipeline::RowRun(rows));
  model.ledger = std::move(ledger);
}

void partial_fit(Model& model, const Rows& rows) {
  if (pipeline::has_time_window(model))
    return pipeline::learn_timed_rows(model, rows, 0, rows.size());
  if (GroupedRidge* const grouped = grouped_in(model)) return pipeline::partial_fit(*grouped, rows);
  learn_and_record(model, pipeline::RowRun(rows), [&](auto& kind) {
    kind.partial_fit(rows.x, targets_for(kind, rows.y), rows.weights);
  });
}

Matrix prequential(Model& model, const Rows& rows) {
  if (pipeline::has_time_window(model)) return pipeline::path_of_rows(model, rows).predicted;
  if (GroupedRidge* const grouped = grouped_in(model)) return pipeline::prequential(*grouped, rows);
  Matrix predicted;
  learn_and_record(model, pipeline::RowRun(rows), [&](auto& kind) {
    predicted = as_rows(kind.prequential(rows.x, targets_for(kind, rows.y), rows.weights));
  });
  return predicted;
}

void predict_one(const Model& model, std::span<const double> x, std::span<double> y) {
  with_online_learner(model, [&]<class Kind>(const Kind& kind) {
    if constexpr (model::NumbersClasses<Kind>) {
      y.front() = kind.predict_one(x);
    } else {
      kind.predict_one(x, y);
    }
  });
}

void predict_one(const Model& model, const Rows& rows, std::size_t row, std::span<double> y) {
  if (const GroupedRidge* const grouped = grouped_in(model)) {
    y.front() = pipeline::predict_one(*grouped, rows, row);
  } else {
    predict_one(model, std::get<Matrix>(rows.x).row(row), y);
  }
}

void learn_one(Model& model, const Rows& rows, std::size_t row) {
  const auto* const x = std::get_if<Matrix>(&rows.x);
  if (x == nullptr || row >= rows.size()) throw InvalidInput("learn_one needs a dense row");
  if (pipeline::has_time_window(model)) return pipeline::learn_timed_rows(model, rows, row, 1);
  if (GroupedRidge* const grouped = grouped_in(model))
    return pipeline::learn_one(*grouped, rows, row);
  const double weight = rows.weights.empty() ? 1.0 : rows.weights[row];
  learn_and_record(model, {rows, row, x->columns()}, [&]<class Kind>(Kind& kind) {
    if constexpr (model::NumbersClasses<Kind>) {
      kind.learn_one(x->row(row), pipeline::class_of(rows.y(row, 0)), weight);
    } else {
      kind.learn_one(x->row(row), rows.y.row(row), weight);
    }
  });
}

Matrix predict_with_std(const Model& model, SampleMatrix x) {
  const Answers answers = model.answer(std::move(x), {.deviations = true});
  const Matrix& means = answers.predicted;
  Matrix both(means.rows(), 2 * means.columns());
  for (std::size_t row = 0; row < both.rows(); ++row) {
    std::ranges::copy(answers.deviations.row(row),
                      std::ranges::copy(means.row(row), both.row(row).begin()).out);
  }
  return both;
}

const RidgeOptions& ridge_options_of(const Model& model) {
  const GroupedRidge* const grouped = grouped_in(model);
  return grouped != nullptr ? grouped->options() : regression_of(model).options();
}

DataReader weighted_reader(const Model& model, const DataInput& input, Reading reading,
                           DataOptions options) {
  const auto remembered = model.metadata.find(model::weight_column_key);
  if (options.weight.empty() && !options.no_weight && remembered != model.metadata.end()) {
    options.weight = remembered->second;
  }
  return {input, model.schema, reading, options};
}

DataReader learning_reader(const Model& model, const DataInput& input, Reading reading,
                           DataOptions options) {
  options.grow = ridge_options_of(model).random_features == 0;
  pipeline::ask_for_times(model, options);
  return weighted_reader(model, input, reading, std::move(options));
}

void remember_columns(Model& model, const DataOptions& options) {
  if (!options.weight.empty()) model.metadata[model::weight_column_key] = options.weight;
  pipeline::remember_time_column(model, options);
}

}  // namespace fitlet
