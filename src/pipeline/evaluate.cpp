#include "fitlet/evaluate.hpp"

#include <fmt/format.h>

#include <utility>

#include "fitlet/error.hpp"
#include "fitlet/text.hpp"

namespace fitlet {
namespace {

/// The confusion matrix grows with the square of the classes; past this many nobody reads it.
constexpr std::size_t most_classes_in_confusion = 200;

void add_confusion(const Metrics& metrics, const Schema& schema, Facts& facts) {
  if (metrics.is_binary())
    facts.emplace_back("positive_class", schema.label_of(metrics.pos_label()));
  std::vector<std::string> labels;
  for (const double label : metrics.classes_met()) labels.push_back(schema.label_of(label));
  if (labels.size() > most_classes_in_confusion) return;
  facts.emplace_back("confusion_classes", std::move(labels));
  facts.emplace_back("confusion", metrics.confusion());
}

}  // namespace

Evaluation evaluate(const Model& model, const DataInput& input, const DataOptions& options) {
  const Schema& schema = model.schema;
  const std::vector<double> classes = model.classes();
  const Asked asked{.scores = classes.size() == 2,
                    .probabilities = !classes.empty() && model.gives_probabilities()};
  Evaluation result{{schema.task, schema.outputs, classes, positive_class(schema, classes)}};
  Metrics& metrics = result.metrics;

  DataReader reader(input, schema, Reading::labelled, options);
  for (Rows rows; reader.read(rows, rows_per_block(schema));) {
    const Answers answers = model.answer(std::move(rows.x), asked);
    metrics.add(answers, rows.y, rows.weights);
    result.clamped += answers.clamped;
  }
  if (metrics.errors().rows() == 0) {
    throw InvalidInput(input.name() + ": no row has a target to score");
  }
  result.summary = reader.summary();
  if (const auto unseen = std::span(reader.labels()).subspan(schema.labels.size());
      !unseen.empty()) {
    result.warnings.push_back(
        fmt::format("the model does not know {}, so those rows count as errors: {}",
                    data::counted(unseen.size(), "class"), data::quote_some(unseen)));
  }

  metrics.errors().add_facts("test", result.facts);
  result.facts.emplace_back(schema.task == Task::regress ? "baseline_rmse" : "baseline_error",
                            metrics.baseline_error());
  metrics.add_class_facts("test", result.facts);
  if (schema.task == Task::classify) add_confusion(metrics, reader.schema(), result.facts);
  if (model.clamps_inputs()) {
    result.facts.emplace_back("clamped", static_cast<std::int64_t>(result.clamped));
  }
  return result;
}

}  // namespace fitlet
