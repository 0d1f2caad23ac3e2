#include "evaluation.hpp"

#include <fmt/format.h>

#include <cmath>

#include "data_summary.hpp"
#include "fitlet/error.hpp"
#include "fitlet/text.hpp"

namespace fitlet::cli {

void ErrorTally::add(std::span<const double> predicted, std::span<const double> target) {
  ++rows_;
  const std::uint64_t wrong_before = wrong_values_;
  for (std::size_t output = 0; output < means_.size(); ++output) {
    const double residual = predicted[output] - target[output];
    squared_error_ += residual * residual;
    if (residual != 0.0) ++wrong_values_;
    // Welford's update, which a large mean does not upset.
    const double step = target[output] - means_[output];
    means_[output] += step / static_cast<double>(rows_);
    squared_spread_ += step * (target[output] - means_[output]);
  }
  if (wrong_values_ > wrong_before) ++wrong_rows_;
}

double ErrorTally::error() const { return error_since(ErrorTally({.task = task_})); }

double ErrorTally::error_since(const ErrorTally& earlier) const {
  const auto values = static_cast<double>((rows_ - earlier.rows_) * means_.size());
  return task_ == Task::regress
             ? std::sqrt((squared_error_ - earlier.squared_error_) / values)
             : static_cast<double>(wrong_values_ - earlier.wrong_values_) / values;
}

void ErrorTally::add_facts(const std::string& prefix, Facts& facts) const {
  facts.emplace_back(prefix + "_rows", static_cast<std::int64_t>(rows_));
  if (task_ == Task::regress) {
    facts.emplace_back(prefix + "_rmse", error());
    if (squared_spread_ > 0)
      facts.emplace_back(prefix + "_r2", 1 - squared_error_ / squared_spread_);
    return;
  }
  facts.emplace_back(prefix + "_errors", static_cast<std::int64_t>(wrong_values_));
  facts.emplace_back(prefix + "_error", error());
  if (task_ == Task::multilabel) {
    facts.emplace_back(prefix + "_row_error",
                       static_cast<double>(wrong_rows_) / static_cast<double>(rows_));
  }
}

std::uint64_t evaluate(const Model& model, const DataArguments& data, const Status& status,
                       Facts& facts) {
  const Schema& schema = model.schema;
  DataReader reader(data.path, schema, Reading::labelled, data.options);
  ErrorTally tally(schema);
  std::uint64_t clamped = 0;
  for (Rows rows; reader.read(rows, rows_per_block(schema));) {
    const Matrix predicted = model.predict(std::move(rows.x), &clamped);
    for (std::size_t row = 0; row < rows.size(); ++row)
      tally.add(predicted.row(row), rows.y.row(row));
  }
  if (tally.rows() == 0) throw InvalidInput(data.path.string() + ": no row has a target to score");
  say_data(status, data.path, reader.summary());
  if (const auto unseen = std::span(reader.labels()).subspan(schema.labels.size());
      !unseen.empty()) {
    warn(fmt::format("the model does not know {}, so those rows count as errors: {}",
                     data::counted(unseen.size(), "class"), data::quote_some(unseen)));
  }
  tally.add_facts("test", facts);
  say_clamped(status, clamped);
  if (std::holds_alternative<FixedPointSvm>(model.learner)) {
    facts.emplace_back("clamped", static_cast<std::int64_t>(clamped));
  }
  return tally.rows();
}

}  // namespace fitlet::cli
