#include "stream_session.hpp"

#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <utility>

#include "data_summary.hpp"
#include "fitlet/error.hpp"
#include "fitlet/online_model.hpp"
#include "fitlet/text.hpp"
#include "linalg/dense.hpp"

namespace fitlet::cli {

using namespace std::chrono_literals;

StreamSession::StreamSession(SessionArguments& arguments, Model model, bool saved)
    : arguments_(arguments),
      model_(std::move(model)),
      saved_(saved),
      curve_(model_.schema),
      predicted_(model_.schema.outputs) {}

void StreamSession::take(Rows& rows, const DataReader& reader) {
  std::unique_lock state(state_);
  keep_counts(reader);
  grow(model_, reader.schema());
  const Matrix& x = linalg::make_dense(rows.x);
  std::string text;
  auto bad = rows.bad_rows.begin();
  for (std::size_t row = 0; row <= rows.size(); ++row) {
    for (; bad != rows.bad_rows.end() && bad->position == row; ++bad) skip(bad->message, text);
    if (row == rows.size()) break;
    try {
      take_row(x.row(row), rows.y.row(row), rows.weights.empty() ? 1.0 : rows.weights[row], text);
    } catch (const InvalidInput& error) {
      skip(fmt::format("standard input, row {}: {}", rows_ + 1, error.what()), text);
    }
    if (unsaved_ > 0 && unsaved_ == arguments_.checkpoint_rows) save();
  }
  // A reader that has stopped must not keep the model from being saved.
  const std::lock_guard printing(output_);
  state.unlock();
  print(text);
  flush_output();
}

void StreamSession::take_bad_row(const std::string& message) {
  const std::scoped_lock both(state_, output_);
  std::string text;
  skip(message, text);
  print(text);
  flush_output();
}

void StreamSession::end_input(const DataReader& reader) {
  const std::lock_guard state(state_);
  keep_counts(reader);
  if (!counts_.cut_off) return;
  warn(
      "the pipe closed in the middle of a line, so that row was not learned\n"
      "  hint: end every row with a line break");
}

void StreamSession::checkpoint() {
  const std::lock_guard state(state_);
  if (unsaved_ == 0) return;
  save();
  arguments_.report.status.say(summary());
}

void StreamSession::abandon() {
  {
    const std::lock_guard state(state_);
    say_counts(arguments_.report.status, counts_);
  }
  checkpoint();
}

void StreamSession::finish() {
  state_.lock();
  say_counts(arguments_.report.status, counts_);
  if (unsaved_ > 0 || !saved_) save();
  arguments_.report.status.say(summary());
  // Waits for the last predictions to get out.
  if (!output_.try_lock_for(1s) || !arguments_.report.json) return;
  Facts facts = model_.describe();
  set_fact(facts, "rows", static_cast<std::int64_t>(rows_));
  set_fact(facts, "bad_rows", static_cast<std::int64_t>(bad_rows_));
  if (curve_.tally().rows() > 0) curve_.tally().add_facts("prequential", facts);
  set_fact(facts, "seconds", arguments_.report.status.seconds());
  arguments_.report.print(facts);
  flush_output();
}

void StreamSession::take_row(std::span<const double> x, std::span<const double> y, double weight,
                             std::string& text) {
  predict_one(model_, x, predicted_);
  if (!std::isnan(y.front())) {
    learn_one(model_, x, y, weight);
    curve_.add(predicted_, y);
    ++unsaved_;
  }
  append_prediction(model_.schema, predicted_, text);
  text += '\n';
  ++rows_;
}

// The empty line keeps each later prediction beside its row.
void StreamSession::skip(std::string_view message, std::string& text) {
  warn(message);
  text += '\n';
  ++rows_;
  ++bad_rows_;
}

void StreamSession::keep_counts(const DataReader& reader) {
  const bool warned = !counts_.first_dropped.empty();
  counts_ = reader.summary();
  if (warned || counts_.first_dropped.empty()) return;
  warn(counts_.first_dropped + "; such values are left out, and counted at the end");
}

void StreamSession::save() {
  model_.save(arguments_.output);
  unsaved_ = 0;
  if (!arguments_.curve.empty()) curve_.save(arguments_.curve);
}

std::string StreamSession::summary() const {
  const ErrorTally& tally = curve_.tally();
  std::string counts =
      fmt::format("{}: {} learned, {} bad", data::counted(rows_, "row"), tally.rows(), bad_rows_);
  if (tally.rows() == 0) return counts;
  return fmt::format("{}; running {} {:.4g}; saved {}", counts, curve_.measure(), tally.error(),
                     arguments_.output.string());
}

}  // namespace fitlet::cli
