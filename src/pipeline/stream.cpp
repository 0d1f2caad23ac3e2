#include "fitlet/stream.hpp"

#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <utility>

#include "fitlet/error.hpp"
#include "fitlet/online_model.hpp"
#include "fitlet/text.hpp"
#include "linalg/dense.hpp"
#include "pipeline/shard_names.hpp"
#include "pipeline/stream_source.hpp"
#include "pipeline/timed_rows.hpp"
#include "pipeline/trainer.hpp"

namespace fitlet {
namespace {

/// The most rows between two deliveries. With fewer, a fast input spends its time on writes; with
/// more, a signal or a timed save waits longer for its turn.
constexpr std::size_t rows_in_a_delivery = 256;

/// How long an ending run waits for its last answers. Less could cut off a slow reader; more holds
/// up a shutdown whose reader has stopped.
constexpr std::chrono::seconds longest_delivery{1};

RidgeClassOptions class_options_for(const StreamOptions& options, const Schema& schema) {
  return pipeline::class_options_of(
      {.class_weight = options.class_weight, .probability = options.probability}, schema);
}

}  // namespace

Stream::Stream(std::filesystem::path input, StreamOptions options, StreamListener& listener)
    : input_(std::move(input)),
      options_(std::move(options)),
      listener_(listener),
      output_(options_.output.empty() ? options_.model : options_.output) {
  options_.ridge.n_jobs = options_.data.n_jobs;
  options_.data.progress = nullptr;
  options_.data.skipped = [this](const std::string& message) {
    std::unique_lock state(state_);
    skip(message);
    deliver(std::move(state));
  };
  std::optional<pipeline::StreamSource> found = pipeline::find_source(options_.model, output());
  outdated_ = !found || !found->is_output;
  if (!found) return;
  source_ = found->is_output ? output() : options_.model;
  model_ = std::move(found->model);
  model_->set_n_jobs(options_.data.n_jobs);
  curve_.emplace(model_->schema);
}

void Stream::start() {
  options_.data.grow = true;
  pipeline::ask_for_times(options_.ridge, options_.data);
  reader_.emplace(input_, options_.start_lines, options_.data);
  model_ = blank_ridge(reader_->schema(), options_.ridge,
                       class_options_for(options_, reader_->schema()), options_.adaptive_std);
  remember_columns(*model_, options_.data);
  curve_.emplace(model_->schema);
}

bool Stream::has_its_class_weights() const {
  const auto* const classifier = std::get_if<OnlineRidgeClassifier>(&model().learner);
  const RidgeClassOptions given = class_options_for(options_, model().schema);
  return classifier != nullptr && classifier->class_options().class_weight == given.class_weight;
}

void Stream::run() {
  if (!model_) start();
  try {
    read_rows();
  } catch (const InvalidInput&) {
    // Many more classes show that the first lines were amounts, and started the wrong model.
    const bool guessed =
        source_.empty() && !options_.data.task && model_->schema.task == Task::classify;
    abandon(!guessed || tally().saved);
    throw;
  } catch (...) {
    abandon(true);
    throw;
  }
}

void Stream::read_rows() {
  if (!reader_) reader_ = learning_reader(*model_, input_, Reading::live, options_.data);
  listener_.opened(reader_->summary());
  for (Rows rows; reader_->read(rows, rows_in_a_delivery);) take(rows);

  const std::lock_guard state(state_);
  keep_summary();
  if (summary_.cut_off) {
    listener_.warn(
        "the pipe closed in the middle of a line, so that row was not learned\n"
        "  hint: end every row with a line break");
  }
  if (ended_ || curve_->tally().rows() == 0 || !model_->ledger) return;
  if (const std::string warning = refill(*model_); !warning.empty()) listener_.warn(warning);
  outdated_ = true;
}

void Stream::take(Rows& rows) {
  std::unique_lock state(state_);
  if (ended_) return;
  keep_summary();
  grow(*model_, reader_->schema());
  predicted_.resize(model_->schema.outputs);
  linalg::make_dense(rows.x);
  auto bad = rows.bad_rows.begin();
  for (std::size_t row = 0; row <= rows.size(); ++row) {
    for (; bad != rows.bad_rows.end() && bad->position == row; ++bad) skip(bad->message);
    if (row == rows.size()) break;
    try {
      take_row(rows, row);
    } catch (const InvalidInput& error) {
      skip(fmt::format("{}, row {}: {}", input_ == "-" ? "standard input" : input_.string(),
                       rows_ + 1, error.what()));
    }
    if (unsaved_rows_ > 0 && unsaved_rows_ == options_.checkpoint_rows) save();
  }
  deliver(std::move(state));
}

void Stream::take_row(const Rows& rows, std::size_t row) {
  predict_one(*model_, rows, row, predicted_);
  if (!std::isnan(rows.y(row, 0))) {
    if (start_.is_open() &&
        pipeline::starts_again(*model_, {rows, row, model_->schema.features}, start_))
      listener_.warn(fmt::format("warning: {}", pipeline::repeated_start));
    learn_one(*model_, rows, row);
    curve_->add(predicted_, rows.y.row(row));
    ++unsaved_rows_;
  }
  if (!rows.groups.empty() && std::isnan(predicted_[0]) && !std::exchange(met_unknown_key_, true)) {
    listener_.warn(
        fmt::format("row {}: the model does not know the key {}; such a row gets nan unless it has "
                    "a target to learn",
                    rows_ + 1, data::quote(GroupKey(rows.groups[row]).spelling())));
  }
  listener_.answer(model_->schema, predicted_);
  ++rows_;
}

void Stream::skip(const std::string& message) {
  listener_.warn(message);
  listener_.answer(model_ ? model_->schema : Schema(), {});
  ++rows_;
  ++bad_rows_;
}

void Stream::deliver(std::unique_lock<std::mutex> state) {
  // A reader that has stopped must not keep the model from being saved.
  const std::lock_guard delivering(delivering_);
  state.unlock();
  listener_.deliver();
}

void Stream::keep_summary() {
  const bool warned = !summary_.first_dropped.empty();
  summary_ = reader_->summary();
  for (const std::string& warning : std::exchange(summary_.warnings, {})) {
    if (warnings_.insert(warning).second) listener_.warn("warning: " + warning);
  }
  if (warned || summary_.first_dropped.empty()) return;
  listener_.warn(summary_.first_dropped + "; such values are left out, and counted at the end");
}

void Stream::save() {
  ended_ = true;  // Unless all goes well.
  output_.save(*model_);
  saved_ = true;
  if (!options_.curve.empty()) curve_->save(options_.curve);
  unsaved_rows_ = 0;
  outdated_ = ended_ = false;
}

void Stream::abandon(bool keep) {
  const std::lock_guard state(state_);
  if (keep && !ended_ && unsaved_rows_ > 0) save();
  ended_ = true;
}

bool Stream::checkpoint() {
  const std::lock_guard state(state_);
  if (ended_ || unsaved_rows_ == 0) return false;
  save();
  return true;
}

void Stream::finish() {
  const std::lock_guard state(state_);
  if (std::exchange(ended_, true)) {
    throw FileError("the stream has ended, and cannot save " + output().string());
  }
  if (bad_rows_ > 0 && bad_rows_ == rows_) {
    throw InvalidInput(fmt::format("every row was bad: {}", data::counted(rows_, "row")));
  }
  if (unsaved_rows_ > 0 || outdated_) save();
  ended_ = true;
}

bool Stream::await_delivery() {
  return std::unique_lock(delivering_, longest_delivery).owns_lock();
}

StreamTally Stream::tally() {
  const std::lock_guard state(state_);
  return {rows_, bad_rows_, curve_.value().tally(), curve_->measure(), summary_, saved_};
}

}  // namespace fitlet
