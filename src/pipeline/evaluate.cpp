#include "fitlet/evaluate.hpp"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "fitlet/error.hpp"
#include "fitlet/positive_class.hpp"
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

/// Of a model with one output.
void leave_out_unanswered(Matrix& predicted, Rows& rows) {
  std::size_t kept = 0;
  for (std::size_t row = 0; row < predicted.rows(); ++row) {
    if (std::isnan(predicted(row, 0))) continue;
    if (!rows.weights.empty()) rows.weights[kept] = rows.weights[row];
    rows.y(kept, 0) = rows.y(row, 0);
    predicted(kept++, 0) = predicted(row, 0);
  }
  if (!rows.weights.empty()) rows.weights.resize(kept);
  rows.y.resize_rows(kept);
  predicted.resize_rows(kept);
}

}  // namespace

bool UnknownKeys::count(const Matrix& predicted, const Rows& block) {
  const std::uint64_t before = rows;
  for (std::size_t row = 0; row < block.groups.size(); ++row) {
    if (std::isnan(predicted(row, 0)) && rows++ == 0)
      first = GroupKey(block.groups[row]).spelling();
  }
  return rows > before;
}

std::string UnknownKeys::warning() const {
  return fmt::format("the model does not know the key of {}, such as {}",
                     data::counted(rows, "row"), data::quote(first));
}

Evaluation evaluate(const Model& model, const DataInput& input, const DataOptions& options,
                    const std::function<void(const Rows&)>& seen) {
  const Schema& schema = model.schema;
  const std::vector<double> classes = model.classes();
  const Asked asked{.scores = classes.size() == 2,
                    .probabilities = !classes.empty() && model.gives_probabilities()};
  Evaluation result{{schema.task, schema.outputs, classes, positive_class(model)}};
  Metrics& metrics = result.metrics;

  UnknownKeys unknown;
  DataReader reader(input, schema, Reading::labelled, options);
  for (Rows rows; reader.read(rows, rows_per_block(schema));) {
    if (seen) seen(rows);
    Answers answers = model.answer(rows, asked);
    if (unknown.count(answers.predicted, rows)) leave_out_unanswered(answers.predicted, rows);
    metrics.add(answers, rows.y, rows.weights);
    result.clamped += answers.clamped;
  }
  if (metrics.errors().rows() == 0) {
    throw InvalidInput(input.name() + ": no row has a target to score" +
                       (unknown.rows > 0 ? ", and a key that the model knows" : ""));
  }
  metrics.set_pos_label(positive_class(model, metrics.totals()));
  result.summary = reader.summary();
  if (const auto unseen = std::span(reader.labels()).subspan(schema.labels.size());
      !unseen.empty()) {
    result.warnings.push_back(
        fmt::format("the model does not know {}, so those rows count as errors: {}",
                    data::counted(unseen.size(), "class"), data::quote_some(unseen)));
  }

  const std::uint64_t dropped = result.summary.unseen_categories + result.summary.unseen_entries;
  if (dropped > 0) result.facts.emplace_back("unseen_values", static_cast<std::int64_t>(dropped));
  if (unknown.rows > 0) {
    result.warnings.push_back(unknown.warning() + ", and leaves those out of the score");
    result.facts.emplace_back("unknown_key_rows", static_cast<std::int64_t>(unknown.rows));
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
